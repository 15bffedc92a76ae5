// A forge and an API behind TLS, and a proxy that leads every name to them. All listen on loopback.
// It takes key.pem, cert.pem and the repositories from the current directory, prints both ports,
// and appends each request to requests.jsonl.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { brotliCompressSync, gzipSync } from "node:zlib";

let release;

function git(request, reply, body) {
  const login = atob(request.headers.authorization?.slice("Basic ".length) ?? "");
  if (!login.split(":")[1]) return reply.writeHead(401, { "www-authenticate": "Basic" }).end();
  const [path, query] = request.url.split("?");
  const env = {
    PATH: process.env.PATH, GIT_PROJECT_ROOT: process.cwd(), GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "someone",
    PATH_INFO: path, QUERY_STRING: query, REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"], GIT_PROTOCOL: request.headers["git-protocol"],
  };
  const { stdout } = spawnSync("git", ["http-backend"], { env, input: body, maxBuffer: 1 << 26 });
  const type = /Content-Type: (.*)\r/.exec(stdout.toString("latin1", 0, 1000))[1];
  reply.writeHead(200, { "content-type": type }).end(stdout.subarray(stdout.indexOf("\r\n\r\n") + 4));
}

async function answer(request, reply) {
  const { method, url, headers, httpVersion } = request;
  const body = await buffer(request);
  appendFileSync("requests.jsonl", JSON.stringify({ method, url, headers, httpVersion, body: body.toString("utf8", 0, 200) }) + "\n");
  const echo = `<${headers.authorization}>`;
  if (url.includes(".git/")) return git(request, reply, body);
  switch (url) {
    case "/echo":
      return reply.writeHead(200, { "x-seen": echo }).end(echo);
    case "/bytewise":
      for (const letter of echo) await pause(2, reply.write(letter));
      return reply.end();
    case "/unframed":
      return request.socket.write(`HTTP/1.0 200 OK\r\n\r\n${echo}`, () => request.socket.destroy());
    case "/gzip":
      return reply.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(" ".repeat(32760) + echo));
    case "/brotli":
      return reply.writeHead(200, { "content-encoding": "br" }).end(brotliCompressSync(echo));
    case "/away":
      return reply.writeHead(307, { location: "https://other.example/there" }).end();
    case "/events":
      reply.write("first\n");
      await new Promise((resolve) => (release = resolve));
      return reply.end("second\n");
    case "/release":
      release();
      return reply.end();
    default:
      return reply.writeHead(200, { "content-type": "application/json" }).end('{"data":{"login":"someone"}}');
  }
}

const server = http2.createSecureServer({ key: readFileSync("key.pem"), cert: readFileSync("cert.pem"), allowHTTP1: true }, answer);
server.on("upgrade", ({ headers }, socket) => {
  const accept = createHash("sha1").update(headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest("base64");
  socket.write(`HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
  // It ends as the secret begins.
  const text = Buffer.from(`${headers.authorization} ${headers.authorization.slice(7, 9)}`);
  socket.on("error", () => {}).write(Buffer.concat([Buffer.from([0x81, text.length]), text]));
});
const proxy = http.createServer().on("connect", (_, client) => {
  const onward = net.connect(server.address().port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
  client.pipe(onward).pipe(client);
  for (const socket of [client, onward]) socket.on("error", () => {});
});
await Promise.all([server, proxy].map((it) => once(it.listen(0, "127.0.0.1"), "listening")));
console.log(server.address().port, proxy.address().port);
process.stdin.on("end", process.exit).resume();
