// k6 reads each reply whole, and parses nothing.
import http from "k6/http";
import { sleep } from "k6";

const load = JSON.parse(__ENV.LOAD);
const messages = [{ role: "user", content: "Item?" }];
const body = JSON.stringify({ model: "clockwork", stream: load.stream, messages });
const params = { headers: { "Content-Type": "application/json" } };

export const options = { vus: load.users, duration: `${Math.max(load.seconds, 1)}s` };

export default function () {
  if (__ITER === 0) sleep((load.ramp * (__VU - 1)) / load.users);
  http.post(load.url, body, params);
}

export function handleSummary(data) {
  return { "errors.txt": `${data.metrics.http_req_failed.values.passes}` };
}
