// The least that a scheduler extender can do: it discards each request, and answers a verb with the
// file of that name in -answers.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
)

func read(path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return data
}

func main() {
	listen := flag.String("listen", "", "HOST:PORT")
	cert := flag.String("cert", "", "the server's certificate")
	key := flag.String("key", "", "its key")
	clientCA := flag.String("client-ca", "", "the CA of the clients")
	answers := flag.String("answers", "", "the folder of the answers")
	flag.Parse()

	for _, verb := range []string{"filter", "prioritize"} {
		answer := read(filepath.Join(*answers, verb))
		http.HandleFunc("POST /scheduler/"+verb, func(w http.ResponseWriter, r *http.Request) {
			io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
			w.Write(answer)
		})
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(read(*clientCA))
	server := http.Server{
		Addr:      *listen,
		TLSConfig: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients},
		Protocols: new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true) // HTTP/2 would cost both ends more.
	log.Fatal(server.ListenAndServeTLS(*cert, *key))
}
