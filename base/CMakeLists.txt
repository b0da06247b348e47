hotconf_layer(base LIBRARIES OpenSSL::Crypto spdlog::spdlog simdjson::simdjson)
target_link_libraries(hotconf_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
