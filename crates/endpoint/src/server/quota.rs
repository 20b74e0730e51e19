//! Limits the number of connections that each client address may have open.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use crate::locked;

/// The number of open connections from each client address. An address has an entry only while it
/// has a connection, which bounds the memory.
pub(super) struct Quota {
    limit: Option<u32>,
    open: Mutex<HashMap<IpAddr, u32>>,
}

/// A guard that counts as one connection from an address until the guard is dropped. The guard
/// holds `None` if the server has no per-address limit.
pub(super) struct AddressPermit(Option<(Arc<Quota>, IpAddr)>);

impl Quota {
    pub(super) fn new(limit: Option<u32>) -> Arc<Self> {
        Arc::new(Self { limit, open: Mutex::default() })
    }

    /// Counts one more connection from `address`, or returns `None` if the address is at its limit.
    pub(super) fn take(self: &Arc<Self>, address: IpAddr) -> Option<AddressPermit> {
        let Some(limit) = self.limit else { return Some(AddressPermit(None)) };
        let (host, mut open) = (host(address), locked(&self.open));
        let count = open.get(&host).copied().unwrap_or(0);
        (count < limit).then(|| {
            open.insert(host, count + 1);
            AddressPermit(Some((self.clone(), host)))
        })
    }

    pub(super) fn has_room_for(&self, address: IpAddr) -> bool {
        let open = || locked(&self.open).get(&host(address)).copied().unwrap_or(0);
        self.limit.is_none_or(|limit| open() < limit)
    }
}

impl Drop for AddressPermit {
    fn drop(&mut self) {
        let Some((quota, host)) = &self.0 else { return };
        if let Entry::Occupied(mut count) = locked(&quota.open).entry(*host) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}

/// Returns the key under which an address is counted: an IPv4 address, or the /64 prefix of an IPv6
/// address. IPv4-mapped addresses are unmapped first, or all IPv4 clients would share one /64.
fn host(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        ipv4 => ipv4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_of_one_host_share_its_places_and_leave_nothing_behind() {
        let quota = Quota::new(Some(1));
        for (first, second, is_one_host) in [
            ("192.0.2.1", "192.0.2.2", false),
            ("192.0.2.1", "::ffff:192.0.2.1", true),
            ("::ffff:192.0.2.1", "::ffff:192.0.2.2", false),
            ("2001:db8::1", "2001:db8::ffff:0:0:2", true),
            ("2001:db8::1", "2001:db8:0:1::1", false),
        ] {
            let _held = quota.take(first.parse().unwrap()).unwrap();
            assert_eq!(quota.has_room_for(second.parse().unwrap()), !is_one_host, "{second}");
        }
        assert!(locked(&quota.open).is_empty());
    }
}
