//! Filling blocks from readers, and every way for that to go wrong.

use std::{
    io::{self, ErrorKind, Read},
    task::{Context, Waker},
    thread,
};

use streaming_budget::Request;

use crate::heads;

struct Reader<F>(F);

fn reader(read: impl FnMut(&mut [u8]) -> io::Result<usize>) -> impl Read {
    Reader(read)
}

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for Reader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
    }
}

#[test]
fn a_load_survives_trickles_and_interruptions_and_reads_no_further() {
    let mut source = &b"forest and more"[..];
    let mut interrupt = false;
    let trickle = reader(|buffer| {
        interrupt = !interrupt;
        if interrupt {
            return Err(ErrorKind::Interrupted.into());
        }
        source.read(&mut buffer[..1])
    });
    let block = heads(64).0.try_alloc(6).unwrap().load(trickle).unwrap();
    assert_eq!((&block[..], source), (&b"forest"[..], &b" and more"[..]));
}

#[test]
fn a_short_read_gives_the_bytes_back() {
    let (level, _) = heads(64);
    let block = level.try_alloc_with(Request::new(64).with_label("caves"));
    let error = block.unwrap().load(&[1; 10][..]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "loading \"caves\" stopped after 10 of 64 bytes: unexpected end of file"
    );
    assert_eq!(level.stats().free_bytes, 64);
}

#[test]
fn an_io_error_gives_the_bytes_back() {
    let (level, _) = heads(64);
    let failing = [1; 10].chain(reader(|_| Err(ErrorKind::TimedOut.into())));
    let error = level
        .try_alloc(64)
        .unwrap()
        .load_at_most(failing)
        .unwrap_err();
    assert_eq!(
        (error.read_bytes, error.cause.kind()),
        (10, ErrorKind::TimedOut)
    );
    assert_eq!(level.stats().free_bytes, 64);
}

#[test]
fn a_reader_that_overstates_its_count_is_an_error() {
    let block = heads(64).0.try_alloc(64).unwrap();
    let error = block.load(reader(|_| Ok(usize::MAX))).unwrap_err();
    assert_eq!(error.cause.kind(), ErrorKind::InvalidData);
}

#[test]
fn a_panic_on_the_loader_thread_gives_the_bytes_back() {
    let (level, _) = heads(64);
    let block = level.try_alloc(64).unwrap();
    let loader = thread::spawn(|| block.load(reader(|_| panic!("a faulty decoder"))));
    assert!(loader.join().is_err());
    assert!(level.try_alloc(64).is_ok());
}

#[test]
fn a_cancelled_task_gives_the_bytes_back() {
    let (level, _) = heads(64);
    let mut task = Box::pin(async {
        let block = level.try_alloc(64).unwrap();
        std::future::pending::<()>().await;
        block
    });
    let mut context = Context::from_waker(Waker::noop());
    assert!(task.as_mut().poll(&mut context).is_pending());
    assert_eq!(level.stats().free_bytes, 0);
    drop(task);
    assert_eq!(level.stats().free_bytes, 64);
}

#[test]
fn a_load_that_comes_up_short_returns_the_rest_to_the_gap_from_either_head() {
    let (level, form) = heads(1024);
    let content: Vec<u8> = (0..160).collect();
    for (head, offset) in [(&level, 0), (&form, 864)] {
        let block = head
            .try_alloc(1024)
            .unwrap()
            .load_at_most(&content[..])
            .unwrap();
        assert_eq!((&block[..], block.offset()), (&content[..], offset));
        assert_eq!(head.stats().free_bytes, 864);
    }
}

#[cfg(feature = "async")]
mod from_async_readers {
    use std::{
        io::{self, Read},
        pin::{Pin, pin},
        task::{Context, Poll, Waker},
    };

    use crate::heads;

    /// Has three bytes ready on every other poll.
    struct Trickle(&'static [u8], bool);

    impl futures_io::AsyncRead for Trickle {
        fn poll_read(
            mut self: Pin<&mut Self>,
            _: &mut Context<'_>,
            room: &mut [u8],
        ) -> Poll<io::Result<usize>> {
            self.1 = !self.1;
            if self.1 {
                return Poll::Pending;
            }
            Poll::Ready((&mut self.0).take(3).read(room))
        }
    }

    fn poll<T>(times: usize, future: impl Future<Output = T>) -> Option<T> {
        let (mut future, mut task) = (pin!(future), Context::from_waker(Waker::noop()));
        (0..times).find_map(|_| match future.as_mut().poll(&mut task) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        })
    }

    #[test]
    fn a_block_fills_or_shrinks_or_gives_its_bytes_back() {
        let (level, _) = heads(64);
        let (block, file) = (
            |len| level.try_alloc(len).unwrap(),
            || Trickle(b"the forest", false),
        );

        assert_eq!(
            &poll(99, block(7).load_async(file())).unwrap().unwrap()[..],
            b"the for"
        );
        let whole = poll(99, block(64).load_at_most_async(file()));
        assert_eq!(&whole.unwrap().unwrap()[..], b"the forest");
        let short = poll(99, block(11).load_async(file())).unwrap().unwrap_err();
        assert_eq!(
            (short.read_bytes, short.cause.kind()),
            (10, io::ErrorKind::UnexpectedEof)
        );
        assert!(poll(3, block(10).load_async(file())).is_none());
        assert_eq!(level.stats().free_bytes, 64);
    }
}
