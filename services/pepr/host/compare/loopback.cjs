// Loaded before Pepr, which would listen on port 3000 of every interface.

const { Server } = require("node:net");
const { listen } = Server.prototype;

Server.prototype.listen = function () {
  return listen.call(this, Number(process.env.PORT), "127.0.0.1");
};
