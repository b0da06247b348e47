// Calls an extender over one connection, with the TLS library that kube-scheduler uses. Each line of
// input is a count, and then pairs of a verb and the file of its body, with tabs between. It makes
// those calls that many times, discards the replies, and prints the seconds that it took.
package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// batched sends many TLS records in one system call, or this program would be slower than the
// server that it measures.
type batched struct {
	net.Conn
	unsent *bufio.Writer
}

func (b batched) Write(data []byte) (int, error) { return b.unsent.Write(data) }

func (b batched) Read(data []byte) (int, error) {
	if err := b.unsent.Flush(); err != nil {
		return 0, err
	}
	return b.Conn.Read(data)
}

func main() {
	address := flag.String("address", "", "HOST:PORT")
	cert := flag.String("cert", "", "the client's certificate; without one, plain HTTP")
	key := flag.String("key", "", "its key")
	ca := flag.String("ca", "", "the CA of the server")
	flag.Parse()

	connection := must(net.Dial("tcp", *address))
	if *cert != "" {
		settings := tls.Config{RootCAs: x509.NewCertPool()}
		settings.ServerName, _, _ = net.SplitHostPort(*address)
		settings.RootCAs.AppendCertsFromPEM(must(os.ReadFile(*ca)))
		settings.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair(*cert, *key))}
		connection = tls.Client(batched{connection, bufio.NewWriterSize(connection, 256<<10)}, &settings)
	}
	replies := bufio.NewReader(connection)
	bodies := map[string][]byte{}

	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		words := strings.Split(orders.Text(), "\t")
		var took time.Duration
		for range must(strconv.Atoi(words[0])) {
			for i := 1; i < len(words); i += 2 {
				verb, file := words[i], words[i+1]
				if bodies[file] == nil {
					bodies[file] = must(os.ReadFile(file))
				}
				began := time.Now()
				must(fmt.Fprintf(connection, "POST /scheduler/%s HTTP/1.1\r\nHost: %s\r\n"+
					"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n",
					verb, *address, len(bodies[file])))
				must(connection.Write(bodies[file]))
				reply := must(http.ReadResponse(replies, nil))
				if reply.StatusCode != http.StatusOK {
					log.Fatal(verb, ": ", reply.Status)
				}
				must(io.Copy(io.Discard, reply.Body))
				took += time.Since(began)
			}
		}
		fmt.Println(took.Seconds())
	}
}
