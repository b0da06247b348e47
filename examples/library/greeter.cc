// A server that greets whoever connects, with whatever its file says now: greeter FILE
#include <arpa/inet.h>
#include <hotconf/hotconf.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <iostream>
#include <string>
#include <system_error>

namespace {

constexpr const char* kSchema = R"(
unknownKeys: reject
keys:
  greeting: {type: string, required: true}
  repeat:   {type: int32, default: 1, min: 1, max: 10}
  port:     {type: int32, default: 7007, min: 1, max: 65535, reloadable: false}
)";

int Listen(int64_t port) {
  const sockaddr_in address{
      AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener, SOMAXCONN) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  }
  return listener;
}

// Both values come from one snapshot, so a reply is never half old and half new.
std::string Greeting(const hotconf::ConfigSnapshot& now) {
  std::string reply;
  for (int64_t i = now.GetInt("repeat"); i > 0; --i) reply += now.GetString("greeting") + "\n";
  return reply;
}

[[noreturn]] void Serve(const std::string& file) {
  hotconf::Config config({.paths = {file}, .schema_text = kSchema});
  const int listener = Listen(config.Current().GetInt("port"));
  const hotconf::Subscription announcer = config.Subscribe([](const hotconf::ConfigSnapshot& now) {
    std::cout << "generation " << now.generation() << " is in force\n" << std::flush;
  });

  hotconf::ConfigReader reader(config);
  while (true) {
    const int client = accept(listener, nullptr, nullptr);
    if (client < 0) continue;
    const std::string reply = Greeting(reader.Current());
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
    close(client);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Serve(argc > 1 ? argv[1] : "greeter.yaml");
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
