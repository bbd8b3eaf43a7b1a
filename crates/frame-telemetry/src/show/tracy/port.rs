//! Finds the port that Tracy's client will listen on. Its C API reports neither the port nor a
//! failure to listen, so this makes the same choice just before the client does.

use std::{
    env, fmt, io,
    net::{Ipv4Addr, SocketAddr},
};

use socket2::{Domain, Socket, Type};

/// Without `TRACY_PORT`, the client takes the first free port from `FIRST` to `LAST`.
const FIRST: u16 = 8086;
const LAST: u16 = 8105;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PortError {
    NotANumber,
    Unavailable(u16, io::ErrorKind),
    NoneAvailable(io::ErrorKind),
}

pub(super) fn find() -> Result<u16, PortError> {
    let setting = env::var_os("TRACY_PORT").unwrap_or_default();
    let chosen = match setting.to_string_lossy().trim_ascii() {
        "" => 0,
        text => text.parse().map_err(|_| PortError::NotANumber)?,
    };
    // To the client, 0 is the same as no setting.
    if chosen != 0 {
        return probe(chosen).map_err(|error| PortError::Unavailable(chosen, error.kind()));
    }
    (FIRST..LAST)
        .find_map(|port| probe(port).ok())
        .map_or_else(|| probe(LAST), Ok)
        .map_err(|error| PortError::NoneAvailable(error.kind()))
}

/// Binds as the client does, but does not listen: a viewer that is already waiting would connect
/// to this socket, and give up when it closed.
fn probe(port: u16) -> io::Result<u16> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into())?;
    Ok(port)
}

impl fmt::Display for PortError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotANumber => f.write_str("TRACY_PORT must be a port number, up to 65535"),
            Self::Unavailable(port, cause) => write!(
                f,
                "Tracy cannot listen on port {port}, which TRACY_PORT names: {cause}"
            ),
            Self::NoneAvailable(cause) => write!(
                f,
                "Tracy cannot listen on any port from {FIRST} to {LAST}: {cause}; \
                 set TRACY_PORT to a free one"
            ),
        }
    }
}
