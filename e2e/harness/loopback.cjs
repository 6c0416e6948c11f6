// Loaded ahead of a peer that would listen on every interface and has no option not to.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  if (!/^\d+$/.test(String(port))) return listen.call(this, port, ...rest);
  return listen.call(this, Number(port), "127.0.0.1", rest.find((arg) => typeof arg === "function"));
};
