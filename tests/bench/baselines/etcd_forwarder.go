// etcd_forwarder ETCD KEY FILE URL watches one key through etcd's JSON gateway. For each put it writes
// the value beside FILE, renames it over FILE and sends a POST to URL. It syncs nothing. It prints
// one line once it is watching.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
)

type message struct {
	Result struct {
		Created bool
		Events  []struct{ Kv struct{ Value []byte } }
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	etcd, key, file, url := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	request := must(json.Marshal(map[string]any{"create_request": map[string][]byte{"key": []byte(key)}}))
	messages := json.NewDecoder(must(http.Post(etcd+"/v3/watch", "", bytes.NewReader(request))).Body)
	for {
		var next message
		check(messages.Decode(&next))
		if next.Result.Created {
			fmt.Println("watching")
		}
		for _, event := range next.Result.Events {
			check(os.WriteFile(file+".new", event.Kv.Value, 0o644))
			check(os.Rename(file+".new", file))
			answer := must(http.Post(url, "", nil))
			io.Copy(io.Discard, answer.Body)
			answer.Body.Close()
		}
	}
}
