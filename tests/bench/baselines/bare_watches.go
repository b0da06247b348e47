// bare_watches URL CA-FILE COUNT holds COUNT watches of URL, each on its own connection, with the
// bearer token in $TOKEN. It decodes nothing: for each event it prints the Unix time of its arrival
// in microseconds, and its CRC-32. The opening of a watch is printed as an empty event.
package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"hash/crc32"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

func report(event []byte) {
	fmt.Println(time.Now().UnixMicro(), crc32.ChecksumIEEE(event))
}

func watch(client *http.Client, url string) error {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the watch was refused: %s", response.Status)
	}
	report(nil)
	events := bufio.NewScanner(response.Body)
	for events.Scan() {
		report(events.Bytes())
	}
	return fmt.Errorf("the watch ended: %v", events.Err())
}

func main() {
	authority, err := os.ReadFile(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	count, err := strconv.Atoi(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	// With a TLS configuration of its own a transport speaks HTTP/1.1, as hotconf does.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	ended := make(chan error)
	for range count {
		go func() { ended <- watch(client, os.Args[1]) }()
	}
	log.Fatal(<-ended)
}
