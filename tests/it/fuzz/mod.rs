//! The work of the targets in `.ci/fuzz`. Here it is run on their seeds, one a line.

mod documents;
mod requests;

#[test]
fn every_seed_is_read_whole_and_cut_short() {
    let targets = [
        (documents::read as fn(&[u8]), include_str!("documents.txt")),
        (requests::read, include_str!("requests.txt")),
    ];
    for (read, seeds) in targets {
        for seed in seeds.lines().map(str::as_bytes) {
            (0..=seed.len()).rev().step_by(17).for_each(|length| read(&seed[..length]));
        }
    }
}
