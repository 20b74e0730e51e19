package main

import (
	"crypto/tls"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
)

// server serves /bytes/N and /truncated over HTTP/3 until it is killed.
func server(arguments []string) error {
	flags := flag.NewFlagSet("server", flag.ExitOnError)
	listen := flags.String("listen", "127.0.0.1:4433", "address and port; port 0 takes a free one")
	chain := flags.String("cert", "", "certificate chain in PEM, leaf first")
	key := flags.String("key", "", "the leaf's private key in PEM")
	retry := flags.Bool("retry", false, "answer each new client with a Retry")
	config := configWithGroup(flags)
	flags.Parse(arguments)

	identity, err := tls.LoadX509KeyPair(*chain, *key)
	if err != nil {
		return fmt.Errorf("--cert and --key: %w", err)
	}
	config.Certificates = []tls.Certificate{identity}
	socket, err := net.ListenPacket("udp", *listen)
	if err != nil {
		return err
	}
	transport := quic.Transport{Conn: socket, VerifySourceAddress: func(net.Addr) bool { return *retry }}
	listener, err := transport.ListenEarly(http3.ConfigureTLSConfig(config), nil)
	if err != nil {
		return err
	}
	fmt.Printf("Listening on https://%s/\n", socket.LocalAddr())

	routes := http.NewServeMux()
	routes.HandleFunc("GET /bytes/{count}", describe)
	routes.HandleFunc("GET /truncated", truncate)
	return (&http3.Server{Handler: routes}).ServeListener(listener)
}

// describe sends 103 Early Hints, as large sites do, and then the connection's group and protocol
// in JSON, padded with spaces to the requested length.
func describe(response http.ResponseWriter, request *http.Request) {
	length, err := strconv.ParseUint(request.PathValue("count"), 10, 19)
	if err != nil {
		http.Error(response, "not a number of bytes below 512 KiB", http.StatusBadRequest)
		return
	}
	view, _ := json.Marshal(map[string]string{
		"group":    request.TLS.CurveID.String(),
		"protocol": request.Proto,
	})
	response.WriteHeader(http.StatusEarlyHints)
	fmt.Fprintf(response, "%-*s", int(length), view)
}

// truncate sends a body that is shorter than its Content-Length, which a client must notice.
func truncate(response http.ResponseWriter, _ *http.Request) {
	response.Header().Set("Content-Length", "100")
	fmt.Fprint(response, "short")
}
