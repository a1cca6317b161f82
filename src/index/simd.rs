//! Vector and bit-counting instructions in a portable build, which has to ask for them at run time.

/// Runs `work` compiled for the best instructions that this processor has. Mark the closure
/// `#[inline(always)]`: only inlined code is compiled that way.
// The bound matters. Given straight to pulp, a closure is called through a shim that may stay
// out of line, and then silently runs on the baseline instructions.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
