// long_poll SOCKET follows an agent's /v1/config?after=N. For each answer it prints the Unix time of
// its last byte in microseconds, and the value of the key "edit".
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

type config struct {
	Generation uint64
	Values     map[string]string
}

func main() {
	connection, err := net.Dial("unix", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	answers := bufio.NewReader(connection)
	var newest config
	for {
		after := newest.Generation
		fmt.Fprintf(connection, "GET /v1/config?after=%d HTTP/1.1\r\nHost: localhost\r\n\r\n", after)
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return
		}
		body, err := io.ReadAll(answer.Body)
		arrival := time.Now().UnixMicro()
		if err != nil || json.Unmarshal(body, &newest) != nil {
			log.Fatalf("unexpected answer: %s", body)
		}
		if newest.Generation > after {
			fmt.Println(arrival, newest.Values["edit"])
		}
	}
}
