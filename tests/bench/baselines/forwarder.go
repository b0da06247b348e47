// forwarder FOLDER URL sends a POST each time the kubelet moves ..data into FOLDER. It reads none of
// the files. It prints one line once it is watching.
package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"syscall"
)

func main() {
	folder, url := os.Args[1], os.Args[2]
	watcher, err := syscall.InotifyInit1(syscall.IN_CLOEXEC)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := syscall.InotifyAddWatch(watcher, folder, syscall.IN_MOVED_TO); err != nil {
		log.Fatal(err)
	}
	fmt.Println("watching")

	events := os.NewFile(uintptr(watcher), "inotify")
	buffer := make([]byte, 4096)
	for {
		size, err := events.Read(buffer)
		if err != nil {
			log.Fatal(err)
		}
		if namesData(buffer[:size]) {
			post(url)
		}
	}
}

func namesData(events []byte) bool {
	const header = syscall.SizeofInotifyEvent // Its last four bytes are the name's padded length.
	for len(events) > 0 {
		end := header + binary.NativeEndian.Uint32(events[header-4:])
		if string(bytes.TrimRight(events[header:end], "\x00")) == "..data" {
			return true
		}
		events = events[end:]
	}
	return false
}

func post(url string) {
	response, err := http.Post(url, "", nil)
	if err != nil {
		log.Print(err)
		return
	}
	defer response.Body.Close()
	io.Copy(io.Discard, response.Body)
}
