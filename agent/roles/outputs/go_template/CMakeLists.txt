# libcurl has already loaded libunistring, whose tables need no locale on the machine.
find_library(HOTCONF_UNISTRING_LIBRARY unistring REQUIRED)
hotconf_layer(USES base/formats LIBRARIES ${HOTCONF_UNISTRING_LIBRARY})
