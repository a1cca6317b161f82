//! Vector and bit-counting instructions in a portable build, which has to ask for them at run time.

#[cfg(target_arch = "x86_64")]
pulp::simd_type! {
    /// AVX-512 as AMD's Zen 4 and Intel's Ice Lake have it, which counts bits in vectors.
    struct Avx512 {
        popcnt: "popcnt",
        bmi1: "bmi1",
        bmi2: "bmi2",
        bw: "avx512bw",
        dq: "avx512dq",
        vl: "avx512vl",
        vnni: "avx512vnni",
        vpopcntdq: "avx512vpopcntdq",
    }
}

/// Runs `work` compiled for the best instructions that this processor has. Mark the closure
/// `#[inline(always)]`: only inlined code is compiled that way.
// The bound matters. Given straight to pulp, a closure is called through a shim that may stay
// out of line, and then silently runs on the baseline instructions.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = Avx512::try_new() {
        return avx512.vectorize(work);
    } else if let Some(avx2) = pulp::x86::V3::try_new() {
        return avx2.vectorize(work);
    }
    work()
}
