# Save a change, and the next connection follows it. A mistake changes nothing, and is reported.
greeting: hello
repeat: 1
port: 7007
