//! A server's reply on its way into the sandbox, with no secret left in it.

use std::io::{self, Write};

use anyhow::{Result, bail};
use flate2::write::MultiGzDecoder;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body as _, Bytes, Frame, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper::{Response, StatusCode, Version};
use hyper_util::rt::TokioIo;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::{Body, ask_for_socket, drop_hop_headers};
use crate::lend::Scrubber;

type Frames = mpsc::Sender<io::Result<Frame<Bytes>>>;

pub fn own(status: StatusCode, text: String) -> Response<Body> {
    let mut reply = Response::new(fixed(text + "\n"));
    *reply.status_mut() = status;
    reply
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    reply
}

fn fixed(text: String) -> Body {
    Full::from(text).map_err(|never| match never {}).boxed_unsync()
}

/// The server was asked not to compress. If it does, what cannot be unpacked is not passed on.
pub fn scrubbed(reply: Response<Incoming>, scrubber: Scrubber) -> Result<Response<Body>> {
    let mut own = head_of(&reply, &scrubber);
    if reply.body().is_end_stream() {
        return Ok(own);
    }
    let named = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING];
    let named = named.iter().flat_map(|name| reply.headers().get_all(name));
    let named =
        Vec::from_iter(named.map(|it| String::from_utf8_lossy(it.as_bytes()).to_lowercase()));
    let codings = named.iter().flat_map(|list| list.split(',')).map(str::trim);
    let codings = Vec::from_iter(codings.filter(|it| !["", "identity", "chunked"].contains(it)));
    let gzip = match codings.as_slice() {
        [] => None,
        ["gzip" | "x-gzip"] => {
            own.headers_mut().remove(header::CONTENT_ENCODING);
            own.headers_mut().remove(header::CONTENT_LENGTH);
            Some(MultiGzDecoder::new(Vec::new()))
        }
        _ => bail!(
            "its reply is compressed with other than gzip, so it cannot be searched for the secret"
        ),
    };
    // Such a body ends with its connection, which many servers close with no word of TLS.
    let framing = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING];
    let is_open_ended = reply.version() < Version::HTTP_2
        && !framing.iter().any(|it| reply.headers().contains_key(it));
    let (frames, mut ready) = mpsc::channel(2);
    tokio::spawn(async move {
        let copied = tokio::select! {
            copied = copy(reply.into_body(), is_open_ended, gzip, scrubber, &frames) => copied,
            () = frames.closed() => Ok(()),
        };
        if let Err(error) = copied {
            let _client_left = frames.send(Err(error)).await;
        }
    });
    let stream = futures_util::stream::poll_fn(move |context| ready.poll_recv(context));
    *own.body_mut() = StreamBody::new(stream).boxed_unsync();
    Ok(own)
}

/// Made anew, so that the server's reason phrase stays behind.
fn head_of(reply: &Response<Incoming>, scrubber: &Scrubber) -> Response<Body> {
    let mut own = Response::new(fixed(String::new()));
    (*own.status_mut(), *own.headers_mut()) =
        (reply.status(), clean(reply.headers().clone(), scrubber));
    drop_hop_headers(own.headers_mut());
    own
}

fn clean(mut headers: HeaderMap, scrubber: &Scrubber) -> HeaderMap {
    for value in headers.values_mut() {
        let scrubbed = HeaderValue::from_bytes(&scrubber.whole(value.as_bytes().into()));
        *value = scrubbed.unwrap_or(HeaderValue::from_static(""));
    }
    headers
}

async fn copy(
    mut body: Incoming,
    is_open_ended: bool,
    mut gzip: Option<MultiGzDecoder<Vec<u8>>>,
    mut scrubber: Scrubber,
    frames: &Frames,
) -> io::Result<()> {
    let mut trailers = None;
    while let Some(frame) = body.frame().await.filter(|it| it.is_ok() || !is_open_ended) {
        match (frame.map_err(io::Error::other)?.into_data(), &mut gzip) {
            (Err(other), _) => trailers = other.into_trailers().ok(),
            (Ok(data), None) => send(frames, scrubber.piece(&data)).await?,
            (Ok(mut data), Some(gzip)) => {
                // One write unpacks no more than the decoder's buffer holds.
                while !data.is_empty() {
                    match gzip.write(&data)? {
                        0 => return Err(io::ErrorKind::InvalidData.into()),
                        taken => data = data.slice(taken..),
                    }
                    gzip.flush()?;
                    send(frames, scrubber.piece(&std::mem::take(gzip.get_mut()))).await?;
                }
            }
        }
    }
    let rest = gzip.map(MultiGzDecoder::finish).transpose()?.unwrap_or_default();
    send(frames, [scrubber.piece(&rest), scrubber.end()].concat()).await?;
    if let Some(trailers) = trailers {
        let _client_left = frames.send(Ok(Frame::trailers(clean(trailers, &scrubber)))).await;
    }
    Ok(())
}

async fn send(frames: &Frames, bytes: Vec<u8>) -> io::Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    frames.send(Ok(Frame::data(bytes.into()))).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
}

pub fn upgraded(
    mut reply: Response<Incoming>,
    near: OnUpgrade,
    scrubber: Scrubber,
) -> (Response<Body>, JoinHandle<()>) {
    let mut own = head_of(&reply, &scrubber);
    ask_for_socket(own.headers_mut());
    let far = hyper::upgrade::on(&mut reply);
    let carry = async move {
        let (near, far) = tokio::try_join!(near, far).map_err(io::Error::other)?;
        let (mut from_near, to_near) = tokio::io::split(TokioIo::new(near));
        let (from_far, mut to_far) = tokio::io::split(TokioIo::new(far));
        tokio::select! {
            ended = copy_socket_frames(BufReader::new(from_far), to_near, scrubber) => ended,
            ended = tokio::io::copy(&mut from_near, &mut to_far) => ended.map(drop),
        }
    };
    (own, tokio::spawn(async { drop(carry.await) }))
}

/// A server masks no frame, and was offered no compression. Nothing is held back past a frame's end.
async fn copy_socket_frames(
    mut from: impl AsyncBufRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut scrubber: Scrubber,
) -> io::Result<()> {
    loop {
        let (kind, short) = (from.read_u8().await?, from.read_u8().await?);
        let mut long = match short {
            ..126 => Vec::new(),
            126 => vec![0; 2],
            127 => vec![0; 8],
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        from.read_exact(&mut long).await?;
        let length = long.iter().map(|byte| u64::from(*byte)).reduce(|sum, byte| sum << 8 | byte);
        to.write_all(&[&[kind, short], long.as_slice()].concat()).await?;
        let mut payload = (&mut from).take(length.unwrap_or(short.into()));
        while let piece @ [_, ..] = payload.fill_buf().await? {
            let length = piece.len();
            to.write_all(&scrubber.piece(piece)).await?;
            payload.consume(length);
        }
        to.write_all(&scrubber.end()).await?;
        to.flush().await?;
    }
}
