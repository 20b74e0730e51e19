//! The macro with which each target architecture declares its backends.

/// Defines the enum `Kind` and the macro `dispatch!` from a list of a target's assembly backends.
///
/// Each entry has a name, by which `choice` picks the backend, and a number, by which the proofs
/// select it. The first argument must be a literal `$`, which the inner macro's definition needs.
macro_rules! backends {
    ($dollar:tt $($name:literal: $Kind:ident($Type:ty) = $number:literal,)*) => {
        /// One of this target's backends. An assembly backend's variant holds the value that proves
        /// that the CPU can run the backend.
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Kind {
            Portable = 0,
            $($Kind($Type) = $number,)*
        }

        impl Kind {
            pub(crate) const NUMBERS: &[u8] = &[$($number),*];

            /// Returns the backend with this number if the CPU can run it, and otherwise the
            /// portable backend.
            ///
            /// The proofs find this function by its symbol name. They check that it refuses a
            /// backend on a CPU that lacks any feature which the backend's code uses.
            #[inline(never)]
            pub(crate) fn detect(number: u8) -> Self {
                let detected = match number {
                    $($number => <$Type as crate::backend::Detect>::detect().map(Self::$Kind),)*
                    _ => None,
                };
                detected.unwrap_or(Self::Portable)
            }

            pub(crate) fn number(self) -> u8 {
                match self {
                    Self::Portable => 0,
                    $(Self::$Kind(_) => $number,)*
                }
            }

            pub(crate) fn name(self) -> &'static str {
                match self {
                    Self::Portable => "portable",
                    $(Self::$Kind(_) => $name,)*
                }
            }
        }

        /// Compiles `$body` once for each backend, and runs the copy that belongs to `$backend`.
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
