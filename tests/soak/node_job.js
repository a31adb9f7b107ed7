// Works the parts of node that call malloc: the compiler, buffers, zlib, crypto, sockets, worker
// threads and child processes. Prints digests that are the same on every run.
"use strict";
const {execFileSync} = require("child_process");
const crypto = require("crypto");
const {once} = require("events");
const http = require("http");
const {promisify} = require("util");
const {Worker, isMainThread, parentPort, workerData} = require("worker_threads");
const zlib = require("zlib");

const digest = data => crypto.createHash("sha256").update(data).digest("hex");

async function compute(seed) {
    const kept = [];
    for (let round = 0; round < 60; round++) {
        const rows = Array.from({length: 8000}, (_, id) => ({id, text: `${seed}-${id * round}`}));
        const packed = await promisify(zlib.gzip)(JSON.stringify(rows));
        kept.push(await promisify(zlib.gunzip)(packed));
        kept.push(Buffer.from(String(new Function("n", `return n * ${round}`)(seed))));
    }
    return digest(Buffer.concat(kept));
}

async function echoOverLoopback() {
    const server = http.createServer((request, response) => request.pipe(response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    const replies = [];
    for (let number = 0; number < 300; number++) {
        const request =
            http.request({host: "127.0.0.1", port: server.address().port, method: "PUT"});
        const [response] = await once(request.end(Buffer.alloc(50000, number)), "response");
        for await (const chunk of response) replies.push(chunk);
    }
    server.close();
    return digest(Buffer.concat(replies));
}

async function main() {
    const workers = [1, 2].map(seed => once(new Worker(__filename, {workerData: seed}), "message"));
    console.log(await Promise.all([compute(0), echoOverLoopback(), ...workers]));
    console.log(execFileSync(process.execPath, ["-p", "6 * 7"], {encoding: "utf8"}));
}

if (isMainThread)
    main();
else
    compute(workerData).then(result => parentPort.postMessage(result));
