// render TIMES fills a template for 10,000 backends that many times, from maps such as a decoder
// gives. It prints the CPU time for each in milliseconds, and the result's SHA-256.
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"strconv"
	"syscall"
	"text/template"
)

const text = `backend web
{{- range $name, $backend := .backends}}
  server {{$name}} {{.address}}:{{.port}} weight {{.weight}}{{if .backup}} backup{{end}}
{{- if eq .zone "b"}} check{{end}}
{{- end}}
`

func cpuMilliseconds() float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
}

func main() {
	times, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	backends := map[string]any{}
	for i := range 10_000 {
		backends[fmt.Sprint("web-", i)] = map[string]any{
			"address": fmt.Sprintf("10.0.%d.%d", i/256, i%256),
			"port":    8000 + i%100,
			"weight":  i % 10,
			"backup":  i%7 == 0,
			"zone":    "abc"[i%3 : i%3+1],
		}
	}
	recipe := template.Must(template.New("backends").Parse(text))
	var filled bytes.Buffer
	began := cpuMilliseconds()
	for range times {
		filled = bytes.Buffer{}
		if err := recipe.Execute(&filled, map[string]any{"backends": backends}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%f %x\n", (cpuMilliseconds()-began)/float64(times), sha256.Sum256(filled.Bytes()))
}
