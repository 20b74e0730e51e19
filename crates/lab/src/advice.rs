//! Adds advice to the errors of `keyshare-netsim`, with commands that suit this host's package
//! manager.

use std::{env, io};

use keyshare_netsim::{Error, Lack, Subsystem};
use miette::{Report, miette};

use crate::engine::address_space_limit;

const DOCTOR: &str = "run `keyshare lab doctor`, and see docs/lab.md for what the lab needs";

/// Converts an error of the network emulator to a report that gives the cause and says how to fix
/// it.
pub fn explain(error: Error) -> Report {
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
    miette!(help = help(&error), "{error}{}", cause.unwrap_or_default())
}

fn help(error: &Error) -> String {
    let help = match error {
        Error::Missing { lack, remedy, .. } => {
            return advice_for_missing(*lack, is_installed).unwrap_or_else(|| remedy.clone());
        }
        Error::System { subsystem, source, .. } => {
            after_system_error(*subsystem, source.kind(), address_space_limit().is_some())
        }
        Error::NotLinux => "run this on Linux, for example in a virtual machine",
        Error::BundlesNeedNetem => "use `--engine vm` or `--engine netem`, or drop = \"packet\"",
        Error::TraceNeedsUserspace => {
            "use `--engine userspace`, or a bandwidth in place of the trace"
        }
        Error::InvalidTrace(_) => {
            "give each line one time in whole milliseconds, in order, as mahimahi does; a trace has up to 10 million, and its last is from 1 to 86400000"
        }
        Error::Miscalibrated(_) => "try a slower path; on a real-time engine, also an idle host",
        Error::UnknownCongestionControl(_) => {
            "use \"cubic\", \"bbr\" or \"reno\"; on the host, `sudo modprobe tcp_NAME` adds one"
        }
        _ => DOCTOR,
    };
    help.into()
}

fn after_system_error(
    subsystem: Subsystem,
    kind: io::ErrorKind,
    address_space_is_limited: bool,
) -> &'static str {
    use io::ErrorKind::{OutOfMemory, PermissionDenied, StorageFull, Unsupported, WouldBlock};
    match (subsystem, kind) {
        (Subsystem::Ipv6, _) => "turn IPv6 on in this kernel, or measure over IPv4",
        (Subsystem::Cache, _) => "set XDG_CACHE_HOME to a folder of your own, on a disk with room",
        (Subsystem::Guest, _) => "set TMPDIR to a folder of your own, on a disk with room",
        (_, Unsupported) => "the kernel needs veth; run `sudo modprobe veth`",
        (_, PermissionDenied) => "a security policy forbids this; try it with sudo",
        (_, StorageFull) => {
            "use fewer --lanes, or raise the limit in /proc/sys/user/max_net_namespaces"
        }
        // A thread that finds no room for its stack fails as if there were too many threads.
        (_, WouldBlock | OutOfMemory) if address_space_is_limited => {
            "use fewer --lanes, or raise `ulimit -v` and `ulimit -u`"
        }
        _ => "use fewer --lanes or raise `ulimit -u`, and check that the kernel has packet sockets",
    }
}

/// Returns advice for obtaining something that this host lacks, such as the command that installs
/// QEMU. Returns `None` if the general advice of `keyshare-netsim` is enough.
fn advice_for_missing(lack: Lack, is_installed: impl Fn(&str) -> bool) -> Option<String> {
    let install = |[apt, dnf, pacman]: [&str; 3]| {
        let ways = [("apt-get", "install", apt), ("dnf", "install", dnf), ("pacman", "-S", pacman)];
        let here = ways.into_iter().find(|(manager, ..)| is_installed(manager));
        let (manager, verb, package) = here.unwrap_or(ways[0]);
        Some(format!("run `sudo {manager} {verb} {package}`"))
    };
    let help = match lack {
        Lack::Tc => return install(["iproute2", "iproute-tc", "iproute2"]),
        Lack::Qemu => {
            return install(["qemu-system-x86", "qemu-system-x86-core", "qemu-system-x86"]);
        }
        Lack::Ldd => return install(["libc-bin", "glibc-common", "glibc"]),
        Lack::LoadedNetem => "run `sudo modprobe sch_netem`",
        Lack::NetemModule if is_installed("dnf") => {
            "run `sudo dnf install kernel-modules-extra-$(uname -r) && sudo modprobe sch_netem`"
        }
        Lack::NetemModule | Lack::HostModules => {
            "use the vm engine, which brings its own; in a container, run `sudo modprobe sch_netem` on the host"
        }
        Lack::NamedKernel => "unpack a kernel's packages there, or run `unset KEYSHARE_KERNEL`",
        Lack::KernelChoice => "run `export KEYSHARE_KERNEL=/` to use the installed one",
        Lack::AnyKernel if is_installed("apt-get") => {
            "on Debian run `sudo apt-get update`; elsewhere unpack Debian's linux-image-cloud-amd64 image with `dpkg-deb -x FILE DIR` and set KEYSHARE_KERNEL=DIR"
        }
        Lack::KernelDownload => "check the network, and run `sudo apt-get update`",
        _ => return None,
    };
    Some(help.into())
}

/// Returns whether `program` is on `PATH`, or in `/usr/sbin` or `/sbin`, which an ordinary user's
/// `PATH` may leave out.
fn is_installed(program: &str) -> bool {
    let paths = [env::var_os("PATH"), Some("/usr/sbin:/sbin".into())];
    paths.into_iter().any(|path| which::which_in(program, path, "/").is_ok())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use keyshare_netsim::{Conditions, Engine, Trace};

    use super::*;

    #[test]
    fn command_suits_the_package_manager_of_the_host() {
        let with = |manager: &str, lack| advice_for_missing(lack, |program| program == manager);
        for (manager, command) in [
            ("apt-get", "run `sudo apt-get install iproute2`"),
            ("dnf", "run `sudo dnf install iproute-tc`"),
            ("pacman", "run `sudo pacman -S iproute2`"),
            ("unknown", "run `sudo apt-get install iproute2`"),
        ] {
            assert_eq!(with(manager, Lack::Tc).unwrap(), command);
        }
        assert!(with("dnf", Lack::NetemModule).unwrap().contains("kernel-modules-extra"));
        assert!(with("dnf", Lack::HostModules).unwrap().contains("the vm engine"));
        assert!(with("apt-get", Lack::AnyKernel).unwrap().contains("apt-get update"));
        assert_eq!(with("pacman", Lack::AnyKernel), None);
    }

    #[test]
    #[cfg(unix)]
    fn file_that_cannot_be_run_is_no_installed_program() {
        use std::os::unix::fs::PermissionsExt;

        // A search finds an absolute name in any folder, so the test need not change `PATH`.
        let file = tempfile::NamedTempFile::new().unwrap();
        let name = file.path().to_str().unwrap();
        assert!(!is_installed(name));
        file.as_file().set_permissions(PermissionsExt::from_mode(0o700)).unwrap();
        assert!(is_installed(name));
    }

    #[test]
    fn limit_on_address_space_is_named_only_where_there_is_one() {
        let names_it = |is_limited| {
            after_system_error(Subsystem::Other, io::ErrorKind::WouldBlock, is_limited)
                .contains("ulimit -v")
        };
        assert_eq!([true, false].map(names_it), [true, false]);
    }

    #[test]
    fn trace_in_either_direction_is_sent_from_netem_to_the_userspace_engine() {
        let trace = Trace::parse("1").unwrap();
        let fixed = Conditions::new(trace.mean_rate(), Duration::ZERO);
        let (mut down, mut up) = (fixed.clone(), fixed);
        (down.trace, up.uplink_trace) = (Some(trace.clone()), Some(trace));
        for traced in [down, up] {
            assert!(Engine::Userspace.honours(&traced).is_ok());
            let refusal = Engine::Netem.honours(&traced).unwrap_err();
            assert!(help(&refusal).contains("`--engine userspace`"));
        }
    }
}
