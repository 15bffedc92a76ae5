// The collector here decodes with OpenTelemetry's own compiled protobuf definitions.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";

import definitions from "@opentelemetry/otlp-transformer/build/src/generated/root.js";

import { Machine, eventually } from "./machine.js";

const { ExportLogsServiceRequest, ExportLogsServiceResponse } =
  definitions.opentelemetry.proto.collector.logs.v1;

const flat = (attributes) =>
  Object.fromEntries(
    attributes.map(({ key, value }) => [key, value.stringValue ?? Number(value.intValue)]),
  );

class Collector {
  records = [];
  requests = 0;
  answer = { status: 200 };
  server = createServer(async (request, response) => {
    const {
      resourceLogs: [{ resource, scopeLogs }],
    } = ExportLogsServiceRequest.decode(await buffer(request));
    const { status, headers, body, ...answer } =
      request.url === "/v1/logs" ? this.answer : { status: 404 };
    this.requests++;
    this.headers = request.headers;
    if (status === 200 && !answer.partialSuccess) {
      this.records.push(
        ...scopeLogs[0].logRecords.map(({ body, attributes, eventName, timeUnixNano }) => ({
          ...flat([...resource.attributes, ...attributes]),
          eventName,
          body: body.stringValue,
          time: Number(timeUnixNano) / 1e6,
        })),
      );
    }
    response
      .writeHead(status, { "content-type": "application/x-protobuf", ...headers })
      .end(body ?? ExportLogsServiceResponse.encode(answer).finish());
  });

  async up() {
    await once(this.server.listen(this.port ?? 0, "127.0.0.1"), "listening");
    this.port = this.server.address().port;
    return ["otlp", "--endpoint", `http://127.0.0.1:${this.port}`];
  }

  down() {
    this.server.close();
    this.server.closeAllConnections();
  }
}

function withCollector(name, run) {
  test(name, async () => {
    const [machine, collector] = [new Machine("version: 1\n"), new Collector()];
    try {
      const agent = machine.agent("tester");
      await agent.serve("notes", { get_note: { answer: "plum" } });
      await run({
        machine,
        collector,
        otlp: await collector.up(),
        call: (title) => agent.call("notes.get_note", { title }),
      });
    } finally {
      collector.down();
      await machine.end();
    }
  });
}

withCollector(
  "every record arrives across an outage and a restart",
  async ({ machine, collector, otlp, call }) => {
    const exported = () =>
      machine
        .run("export", "--no-payloads", "--out", "-")
        .stdout.trim()
        .split("\n")
        .map(JSON.parse);
    const arrives = async () => {
      const lines = exported();
      await eventually(() => collector.records.at(-1)?.body === lines.at(-1).checkpoint);
      const leaves = collector.records
        .filter((record) => "sneck.seq" in record)
        .map((record) => record.body);
      assert.deepEqual(
        [...new Set(leaves)],
        lines.slice(1, -1).map((line) => line.leaf),
      );
    };
    await call("quince");
    const follower = machine.start([...otlp, "--follow"]);
    await arrives();

    collector.down();
    await call("quince");
    await once(follower.stderr, "data");
    collector.answer = { status: 503 };
    const before = collector.requests;
    await collector.up();
    await eventually(() => collector.requests > before);
    collector.answer = { status: 200 };
    await arrives();

    collector.down();
    await call("quince");
    follower.kill("SIGKILL");
    await once(follower, "exit");
    await collector.up();
    const sentBefore = collector.records.length;
    assert.equal((await machine.finish(otlp)).status, 0);
    await arrives();
    assert.ok(collector.records[sentBefore]["sneck.seq"] > 0, "it resumes from its cursor");

    const action = collector.records.find((record) => record.eventName === "sneck.action");
    const outcome = collector.records.find(
      (record) => record["sneck.action"] === action["sneck.seq"],
    );
    for (const record of [action, outcome]) {
      const names = ["service.name", "mcp.method.name", "gen_ai.tool.name", "gen_ai.agent.name"];
      assert.deepEqual(
        names.map((name) => record[name]),
        ["sneck", "tools/call", "get_note", "tester"],
      );
    }
    assert.equal(Math.round(action.time), Date.parse(JSON.parse(action.body).time));
    assert.doesNotMatch(JSON.stringify(collector.records), /quince|plum/);
  },
);

withCollector(
  "payloads go when asked, and a refusal loses nothing",
  async ({ machine, collector, otlp, call }) => {
    const env = {
      SNECK_PASSPHRASE: "correct horse",
      OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20abc,team=a",
    };
    await call("quince");
    await machine.finish(["encryption", "on"], env);
    assert.match((await machine.finish([...otlp, "--payloads"])).output, /set SNECK_PASSPHRASE/);
    // A google.rpc.Status with a code and a message.
    const body = Buffer.from("\x08\x03\x12\x07too odd", "latin1");
    const tomorrow = new Date(Date.now() + 864e5).toUTCString();
    for (const [answer, message] of [
      [{ status: 401 }, /401 Unauthorized/],
      [{ status: 500, body }, /500 Internal Server Error too odd/],
      [{ status: 501 }, /501/],
      [{ status: 429, headers: { "retry-after": tomorrow } }, /429/],
    ]) {
      [collector.answer, collector.requests] = [answer, 0];
      const { status, output } = await machine.finish(otlp);
      assert.deepEqual([status, message.test(output), collector.requests], [1, true, 1], output);
    }
    collector.answer = { status: 200 };
    assert.equal((await machine.finish([...otlp, "--payloads"], env)).status, 0);
    assert.deepEqual(
      [collector.headers.authorization, collector.headers.team],
      ["Bearer abc", "a"],
    );
    assert.equal(collector.records[0]["sneck.seq"], 0);
    assert.ok(
      collector.records.some(
        (record) => record["gen_ai.tool.call.arguments"] === '{"title":"quince"}',
      ),
    );
    assert.ok(
      collector.records.some((record) => record["gen_ai.tool.call.result"]?.includes("plum")),
    );
    assert.equal((await machine.finish(otlp)).output, "sent 0 records\n");
  },
);

withCollector(
  "what was taken in part is reported, and not sent again",
  async ({ machine, collector, otlp, call }) => {
    for (const [rejectedLogRecords, expected, message] of [
      [2, 1, /rejected 2 records.*too old.*--from 0/],
      [0, 0, /says: too old/],
    ]) {
      await call("quince");
      machine.run("status");
      collector.answer = {
        status: 200,
        partialSuccess: { rejectedLogRecords, errorMessage: "too old" },
      };
      const { status, output } = await machine.finish(otlp);
      assert.deepEqual([status, message.test(output)], [expected, true], output);
      assert.equal((await machine.finish(otlp)).output, "sent 0 records\n");
    }
    const follower = machine.start([...otlp, "--follow"]);
    const partial = { status: 200, partialSuccess: { rejectedLogRecords: 1 } };
    for (const answer of [partial, { status: 429 }, { status: 502 }, { status: 504 }]) {
      [collector.answer, collector.requests] = [answer, 0];
      await call("quince");
      await eventually(() => collector.requests > 0);
    }
    collector.answer = { status: 200 };
    await eventually(() => collector.records.length > 0);
    assert.equal(follower.exitCode, null);
  },
);
