// A scheduler extender that applies NodePolicies, written the usual way.
//
// -policies is a JSON array of NodePolicy documents. -nodes is a NodeList that stands in for an
// informer's cache, for requests that give only names.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
)

type ObjectMeta struct {
	Name              string            `json:"name,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	CreationTimestamp string            `json:"creationTimestamp,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	ManagedFields     []struct {
		Manager    string          `json:"manager"`
		Operation  string          `json:"operation"`
		APIVersion string          `json:"apiVersion"`
		Time       string          `json:"time"`
		FieldsType string          `json:"fieldsType"`
		FieldsV1   json.RawMessage `json:"fieldsV1"`
	} `json:"managedFields,omitempty"`
}

type Node struct {
	Metadata ObjectMeta `json:"metadata"`
	Spec     struct {
		PodCIDR    string   `json:"podCIDR"`
		PodCIDRs   []string `json:"podCIDRs"`
		ProviderID string   `json:"providerID"`
	} `json:"spec"`
	Status struct {
		Capacity    map[string]string `json:"capacity"`
		Allocatable map[string]string `json:"allocatable"`
		Conditions  []struct {
			Type               string `json:"type"`
			Status             string `json:"status"`
			LastHeartbeatTime  string `json:"lastHeartbeatTime"`
			LastTransitionTime string `json:"lastTransitionTime"`
			Reason             string `json:"reason"`
			Message            string `json:"message"`
		} `json:"conditions"`
		Addresses []struct {
			Type    string `json:"type"`
			Address string `json:"address"`
		} `json:"addresses"`
		DaemonEndpoints struct {
			KubeletEndpoint struct{ Port int32 } `json:"kubeletEndpoint"`
		} `json:"daemonEndpoints"`
		NodeInfo struct {
			MachineID               string `json:"machineID"`
			SystemUUID              string `json:"systemUUID"`
			BootID                  string `json:"bootID"`
			KernelVersion           string `json:"kernelVersion"`
			OSImage                 string `json:"osImage"`
			ContainerRuntimeVersion string `json:"containerRuntimeVersion"`
			KubeletVersion          string `json:"kubeletVersion"`
			KubeProxyVersion        string `json:"kubeProxyVersion"`
			OperatingSystem         string `json:"operatingSystem"`
			Architecture            string `json:"architecture"`
		} `json:"nodeInfo"`
		Images []struct {
			Names     []string `json:"names"`
			SizeBytes int64    `json:"sizeBytes"`
		} `json:"images"`
	} `json:"status"`
}

type NodeList struct {
	Items []Node `json:"items"`
}

type Args struct {
	Pod       struct{ Metadata ObjectMeta }
	Nodes     *NodeList
	NodeNames []string
}

type FilterResult struct {
	Nodes                      *NodeList
	NodeNames                  []string
	FailedNodes                map[string]string
	FailedAndUnresolvableNodes map[string]string
	Error                      string
}

type HostPriority struct {
	Host  string
	Score int64
}

// Selector has only the operator In, and is a list because ranging over a map is slow.
type Selector struct {
	MatchExpressions []struct {
		Key    string
		Values []string
	}
}

// FirstUnmet returns the index of the first expression that does not hold, or -1.
func (s *Selector) FirstUnmet(labels map[string]string) int {
	for i, expression := range s.MatchExpressions {
		if value, ok := labels[expression.Key]; !ok || !slices.Contains(expression.Values, value) {
			return i
		}
	}
	return -1
}

type Policy struct {
	Metadata ObjectMeta
	Spec     struct {
		PodSelector Selector
		Require     Selector
		Prefer      []struct {
			Weight       int64
			NodeSelector Selector
		}
	}
	reasons []string // For each expression of Require.
}

type Extender struct {
	policies []*Policy
	labels   map[string]map[string]string // By node name.
}

func refusal(policies []*Policy, labels map[string]string) string {
	for _, policy := range policies {
		if i := policy.Spec.Require.FirstUnmet(labels); i >= 0 {
			return policy.reasons[i]
		}
	}
	return ""
}

func (e *Extender) Filter(args *Args, policies []*Policy) any {
	result := FilterResult{
		FailedNodes:                map[string]string{},
		FailedAndUnresolvableNodes: map[string]string{},
	}
	passes := func(name string, labels map[string]string) bool {
		reason := refusal(policies, labels)
		if reason != "" {
			result.FailedAndUnresolvableNodes[name] = reason
		}
		return reason == ""
	}
	if args.Nodes != nil {
		result.Nodes = &NodeList{slices.DeleteFunc(args.Nodes.Items, func(node Node) bool {
			return !passes(node.Metadata.Name, node.Metadata.Labels)
		})}
	} else {
		result.NodeNames = slices.DeleteFunc(args.NodeNames, func(name string) bool {
			return !passes(name, e.labels[name])
		})
	}
	return &result
}

func (e *Extender) Prioritize(args *Args, policies []*Policy) any {
	scores := make([]HostPriority, 0, len(args.NodeNames))
	for _, name := range args.NodeNames {
		labels := e.labels[name]
		var matched, all int64
		for _, policy := range policies {
			for _, preference := range policy.Spec.Prefer {
				all += preference.Weight
				if preference.NodeSelector.FirstUnmet(labels) < 0 {
					matched += preference.Weight
				}
			}
		}
		scores = append(scores, HostPriority{name, 10 * matched / max(all, 1)})
	}
	return scores
}

func (e *Extender) Handler(verb func(*Args, []*Policy) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var args Args
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var selecting []*Policy
		for _, policy := range e.policies {
			if policy.Spec.PodSelector.FirstUnmet(args.Pod.Metadata.Labels) < 0 {
				selecting = append(selecting, policy)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(verb(&args, selecting)) // Fails only if the caller has left.
	}
}

func read(path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return data
}

func load(path string, value any) {
	if err := json.Unmarshal(read(path), value); err != nil {
		log.Fatal(err)
	}
}

func main() {
	listen := flag.String("listen", "", "HOST:PORT")
	cert := flag.String("cert", "", "the server's certificate; without one, plain HTTP")
	key := flag.String("key", "", "its key")
	clientCA := flag.String("client-ca", "", "the CA of the clients")
	policies := flag.String("policies", "", "a JSON array of NodePolicies")
	nodes := flag.String("nodes", "", "a NodeList, for requests by name")
	flag.Parse()

	extender := Extender{labels: map[string]map[string]string{}}
	load(*policies, &extender.policies)
	for _, policy := range extender.policies {
		for _, required := range policy.Spec.Require.MatchExpressions {
			policy.reasons = append(policy.reasons, fmt.Sprintf("NodePolicy %s requires %s=%s",
				policy.Metadata.Name, required.Key, required.Values[0]))
		}
	}
	if *nodes != "" {
		var list NodeList
		load(*nodes, &list)
		for _, node := range list.Items {
			extender.labels[node.Metadata.Name] = node.Metadata.Labels
		}
	}

	http.Handle("POST /scheduler/filter", extender.Handler(extender.Filter))
	http.Handle("POST /scheduler/prioritize", extender.Handler(extender.Prioritize))
	if *cert == "" {
		log.Fatal(http.ListenAndServe(*listen, nil))
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(read(*clientCA))
	server := http.Server{
		Addr:      *listen,
		TLSConfig: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients},
	}
	log.Fatal(server.ListenAndServeTLS(*cert, *key))
}
