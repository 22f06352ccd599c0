//! The choice of instruction set, made once at run time.

use pulp::Arch;
use std::sync::LazyLock;

/// The environment variable that names a lower level than the processor's best.
pub const LEVEL_VARIABLE: &str = "ONLEARN_SIMD";

static ACTIVE: LazyLock<(&str, Arch)> = LazyLock::new(|| {
    let (levels, wanted) = (levels(), std::env::var(LEVEL_VARIABLE).unwrap_or_default());
    *levels.iter().find(|(name, _)| *name == wanted).unwrap_or(&levels[0])
});

/// The levels that this processor has, best first. The last is `portable`.
pub fn levels() -> Vec<(&'static str, Arch)> {
    let mut levels = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(pulp::x86::V4::try_new().map(|simd| ("avx512", Arch::V4(simd))));
        levels.extend(pulp::x86::V3::try_new().map(|simd| ("avx2", Arch::V3(simd))));
    }
    #[cfg(target_arch = "aarch64")]
    levels.extend(pulp::aarch64::Neon::try_new().map(|simd| ("neon", Arch::Neon(simd))));
    levels.push(("portable", Arch::Scalar));
    levels
}

/// The level in use.
#[inline]
pub fn arch() -> Arch {
    ACTIVE.1
}

/// The name of the level in use.
pub fn level_name() -> &'static str {
    ACTIVE.0
}

/// Runs plain loops compiled for the level in use. `work`, and whatever it calls, must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    arch().dispatch(work)
}

/// A closure given straight to pulp is called through a shim, which is compiled for no level.
#[inline(always)]
pub(crate) fn at_level<T>(simd: impl pulp::Simd, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// Starts to bring the memory at `address` into the cache.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which reads nothing and cannot fault at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Prefetches `table[stride indices[j]]`, unless the table is small enough to be in the cache already.
#[inline(always)]
pub fn prefetch_cells<T>(indices: &[u32], table: &[T], stride: usize) {
    const CACHED_BYTES: usize = 512 << 10;
    if size_of_val(table) > CACHED_BYTES {
        indices.iter().for_each(|&index| prefetch(table.as_ptr().wrapping_add(index as usize * stride)));
    }
}

/// Runs `$body` with `$simd` bound to the token of `$arch`, compiled for that level.
/// Whatever the body calls must be `#[inline(always)]`, or it loses the level's instructions.
macro_rules! dispatch {
    ($arch:expr, |$simd:ident| $body:expr) => {
        match $arch {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => $crate::simd::at_level(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => $crate::simd::at_level(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => $crate::simd::at_level(
                $simd,
                #[inline(always)]
                || $body,
            ),
            _ => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}
pub(crate) use dispatch;
