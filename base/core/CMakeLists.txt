# One sink needs little of spdlog, whose shared library would keep half a megabyte resident.
hotconf_layer(LIBRARIES OpenSSL::Crypto spdlog::spdlog_header_only simdjson::simdjson)
target_link_libraries(${layer} PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
