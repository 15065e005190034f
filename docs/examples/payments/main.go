// Payments shows how to connect a payment provider to flashsale, with a stand-in for the provider.
// The recipe is in payments.go, and docs/payments.md walks through it.
package main

import (
	"crypto/rand"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

func main() {
	api := flag.String("api", "http://127.0.0.1:8080/graphql", "flashsale's API")
	port := flag.String("port", "8090", "the port to serve on; always on loopback, since the stand-in lets anyone pay with nothing")
	flag.Parse()
	token := os.Getenv("PAYMENTS_TOKEN")
	if token == "" {
		log.Fatal("set PAYMENTS_TOKEN to the output of: flashsale token --buyer payments --scope flashsale:payments")
	}
	signature, err := standardwebhooks.NewWebhookRaw([]byte(rand.Text()))
	if err != nil {
		log.Fatal(err)
	}
	ours, theirs := listen(*port), listen("0")
	go serve(theirs, newStandIn("http://"+ours.Addr().String()+"/notifications", signature).routes())
	log.Printf("serving on http://%s", ours.Addr())
	serve(ours, service{shop(*api), provider{"http://" + theirs.Addr().String(), signature}, token}.routes())
}

func listen(port string) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		log.Fatal(err)
	}
	return listener
}

func serve(listener net.Listener, handler http.Handler) {
	log.Fatal((&http.Server{Handler: handler, ReadTimeout: 10 * time.Second}).Serve(listener))
}
