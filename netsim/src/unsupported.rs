//! Stubs for systems other than Linux. The crate still builds on them, so that a program can report
//! why it cannot emulate a network.

use std::io::{self, Write};
use std::process::{Child, Command};
use std::time::Duration;

use crate::{Calibration, Conditions, Counters, End, Engine, Error, Frame};

pub(crate) fn acquire_privilege() -> Result<(), Error> {
    Err(Error::NotLinux)
}

pub(crate) fn spawn_tied_to_thread(_: Command) -> io::Result<Child> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) mod init {
    use super::{Error, Write, io};

    pub(crate) fn start(_: &str, _: &str) -> Result<impl Write, Error> {
        Err::<io::Sink, _>(Error::NotLinux)
    }

    pub(crate) fn shut_down() -> Result<(), Error> {
        Err(Error::NotLinux)
    }
}

#[derive(Debug)]
pub(crate) enum Path {}

impl Path {
    pub(crate) fn new(_: &Conditions, _: Engine) -> Result<Self, Error> {
        Err(Error::NotLinux)
    }

    pub(crate) fn spawn(&self, _: End, _: Command) -> Result<Child, Error> {
        match *self {}
    }

    pub(crate) fn enter<T>(&self, _: End, _: impl FnOnce() -> T) -> Result<T, Error> {
        match *self {}
    }

    pub(crate) fn capture<T>(
        &self,
        _: usize,
        _: impl FnOnce() -> T,
    ) -> Result<(T, Vec<Frame>), Error> {
        match *self {}
    }

    pub(crate) fn reseed(&self, _: u64) {}

    pub(crate) fn takes_seeds(&self) -> bool {
        match *self {}
    }

    pub(crate) fn verify(&self, _: &Conditions) -> Result<Calibration, Error> {
        match *self {}
    }

    pub(crate) fn pause_loss(&self) {}

    pub(crate) fn wait_until_idle(&self, _: Duration) -> bool {
        match *self {}
    }

    pub(crate) fn take_counters(&self) -> Result<Counters, Error> {
        match *self {}
    }

    pub(crate) fn calibrate(&self) -> Result<Calibration, Error> {
        match *self {}
    }
}
