//! Which IP addresses are globally routable, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

const RESERVED: [&str; 20] = [
    "0.0.0.0/8",        // this network
    "10.0.0.0/8",       // private
    "100.64.0.0/10",    // carrier-grade NAT
    "127.0.0.0/8",      // loopback
    "168.63.129.16/32", // routable on paper, but each Azure machine's own platform endpoint
    "169.254.0.0/16",   // link-local, with the cloud metadata services
    "172.16.0.0/12",    // private
    "192.0.0.0/24",     // protocol assignments
    "192.0.2.0/24",     // documentation
    "192.88.99.0/24",   // 6to4 relays
    "192.168.0.0/16",   // private
    "198.18.0.0/15",    // benchmarking
    "198.51.100.0/24",  // documentation
    "203.0.113.0/24",   // documentation
    "224.0.0.0/4",      // multicast
    "240.0.0.0/4",      // reserved, and broadcast
    "2001::/23",        // protocol assignments, with Teredo
    "2001:db8::/32",    // documentation
    "2002::/16",        // 6to4, which can wrap any IPv4 address
    "3fff::/20",        // documentation
];

static RESERVED_NETS: LazyLock<[IpNet; RESERVED.len()]> =
    LazyLock::new(|| RESERVED.map(|range| range.parse().expect("a CIDR range")));

/// Returns whether an address is unicast and globally routable.
pub fn is_global(address: IpAddr) -> bool {
    let address = unwrap_ipv4(address);
    // IPv6 global unicast is 2000::/3 and nothing else.
    let is_unicast = match address {
        IpAddr::V4(_) => true,
        IpAddr::V6(v6) => v6.segments()[0] >> 13 == 1,
    };
    is_unicast && !RESERVED_NETS.iter().any(|net| net.contains(&address))
}

/// Returns whether an address is link-local, as the metadata services of clouds are.
pub fn is_link_local(address: IpAddr) -> bool {
    match unwrap_ipv4(address) {
        IpAddr::V4(v4) => v4.is_link_local(),
        IpAddr::V6(v6) => v6.is_unicast_link_local(),
    }
}

/// Returns the IPv4 address that an IPv4-mapped or NAT64 address really reaches.
pub fn unwrap_ipv4(address: IpAddr) -> IpAddr {
    const NAT64: Ipv6Addr = Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0);
    match address {
        IpAddr::V6(v6) if v6.to_bits() >> 32 == NAT64.to_bits() >> 32 => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        other => other.to_canonical(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn internal_addresses_are_not_global_in_any_wrapping() {
        let internal = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.169.254 172.31.255.255 \
            192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 \
            ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 fc00::1 \
            fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for address in internal.split_whitespace() {
            assert!(!is_global(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn routable_addresses_are_global() {
        for address in
            "1.2.3.4 172.32.0.1 100.128.0.1 2600::1 ::ffff:1.2.3.4 64:ff9b::102:304".split(' ')
        {
            assert!(is_global(address.parse().unwrap()), "{address}");
        }
    }
}
