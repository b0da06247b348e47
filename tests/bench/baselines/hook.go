// hook FILE is a program's reload endpoint, on connections that it keeps. It prints its URL, and
// then for each request the Unix time of its first byte in microseconds, and what FILE held then.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func serve(connection net.Conn, file string) {
	defer connection.Close()
	requests := bufio.NewReader(connection)
	for {
		if _, err := requests.Peek(1); err != nil {
			return
		}
		arrival := time.Now().UnixMicro()
		text, _ := os.ReadFile(file)
		request, err := http.ReadRequest(requests)
		if err != nil {
			log.Fatal(err)
		}
		io.Copy(io.Discard, request.Body)
		io.WriteString(connection, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		fmt.Printf("%d %s\n", arrival, text)
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/reload\n", listener.Addr())
	for {
		connection, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go serve(connection, os.Args[1])
	}
}
