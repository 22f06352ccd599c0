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
///
/// A closure given straight to [`Arch::dispatch`] is called through a shim, which is compiled for no level.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    arch().dispatch(work)
}

/// Runs `$body` with `$simd` bound to the token of `$arch`, compiled for that level.
/// Whatever the body calls must be `#[inline(always)]`, or it loses the level's instructions.
macro_rules! dispatch {
    ($arch:expr, |$simd:ident| $body:expr) => {
        match $arch {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => pulp::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => pulp::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => pulp::Simd::vectorize(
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
