//! What differs between CPUs, and the choice among them.

#[macro_use]
mod formulas;
mod arithmetic;
pub(crate) mod portable;

#[cfg(target_arch = "x86_64")]
pub(crate) mod adx;

use core::fmt;

pub(crate) use arithmetic::Arithmetic;

/// An implementation of the arithmetic that this CPU can run. All give the same results.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Backend(pub(crate) Kind);

impl Backend {
    /// The fastest backend for this CPU, which keys use unless they are given another.
    #[inline]
    pub fn detect() -> Self {
        Self::available().next().unwrap_or(Self(Kind::Portable))
    }

    /// Every backend that this CPU can run, fastest first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let those = |suited| {
            Kind::detect()
                .into_iter()
                .flatten()
                .filter(move |kind| kind.suits_this_core() == suited)
        };
        [true, false].into_iter().flat_map(those).chain([Kind::Portable]).map(Self)
    }

    /// A short name, such as `x86-64-adx` or `portable`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An assembly backend. A value of it is proof that the CPU can run it.
pub(crate) trait Detect: Sized {
    fn detect() -> Option<Self>;

    /// Whether to prefer it to those after it in the list.
    #[inline]
    fn suits_this_core(self) -> bool {
        true
    }
}

/// Lists a target's assembly backends, fastest first. The proofs pick one by its number.
macro_rules! backends {
    ($dollar:tt $($name:literal: $Kind:ident($Type:ty) = $number:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Kind {
            Portable = 0,
            $($Kind($Type) = $number,)*
        }

        impl Kind {
            #[inline]
            fn detect() -> impl IntoIterator<Item = Option<Self>> {
                [$(<$Type>::detect().map(Self::$Kind)),*]
            }

            #[inline]
            fn suits_this_core(self) -> bool {
                match self {
                    Self::Portable => true,
                    $(Self::$Kind(backend) => backend.suits_this_core(),)*
                }
            }

            fn name(self) -> &'static str {
                match self {
                    Self::Portable => "portable",
                    $(Self::$Kind(_) => $name,)*
                }
            }
        }

        /// Compiles `$body` once for each backend and runs the copy for `$backend`.
        macro_rules! dispatch {
            ($dollar backend:expr, |$dollar arithmetic:ident| $dollar body:expr) => {
                match $dollar backend.0 {
                    $(crate::backend::Kind::$Kind($dollar arithmetic) => $dollar body,)*
                    crate::backend::Kind::Portable => {
                        let $dollar arithmetic = crate::backend::portable::Portable;
                        $dollar body
                    }
                }
            };
        }
        pub(crate) use dispatch;
    };
}

#[cfg(target_arch = "x86_64")]
backends! { $
    "x86-64-adx": Adx(adx::Adx) = 1,
}
#[cfg(not(target_arch = "x86_64"))]
backends! { $ }
