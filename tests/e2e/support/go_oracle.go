// Reads [{"template", "tree"}] from standard input, and prints what text/template makes of each:
// [{"failed": "parse" or "execute" or "", "output": base64}].
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"text/template"
	"time"
)

type result struct {
	Failed string `json:"failed"`
	Output []byte `json:"output"`
}

// Makes each number an int or a float64, and leaves no list room to be sliced past its end.
func typed(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return int(whole)
		}
		real, _ := value.Float64()
		return real
	case []any:
		for i := range value {
			value[i] = typed(value[i])
		}
		return value[:len(value):len(value)]
	case map[string]any:
		for name := range value {
			value[name] = typed(value[name])
		}
	}
	return value
}

func fill(text string, tree any) result {
	parsed, err := template.New("main").Option("missingkey=error").Parse(text)
	if err != nil {
		return result{Failed: "parse"}
	}
	var output bytes.Buffer
	if parsed.Execute(&output, typed(tree)) != nil {
		return result{Failed: "execute"}
	}
	return result{Output: output.Bytes()}
}

func main() {
	var cases []struct {
		Template string
		Tree     any
	}
	input := json.NewDecoder(os.Stdin)
	input.UseNumber()
	if err := input.Decode(&cases); err != nil {
		log.Fatal(err)
	}
	var results []result
	for _, one := range cases {
		watchdog := time.AfterFunc(20*time.Second, func() { log.Fatal("endless: ", one.Template) })
		results = append(results, fill(one.Template, one.Tree))
		watchdog.Stop()
	}
	if err := json.NewEncoder(os.Stdout).Encode(results); err != nil {
		log.Fatal(err)
	}
}
