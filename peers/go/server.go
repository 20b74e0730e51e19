package main

import (
	"crypto/tls"
	"flag"
	"fmt"
	"net"
	"net/http"
	"strconv"
)

var filler [64 << 10]byte

// server serves /bytes/N over HTTP/1.1 until it is killed.
func server(arguments []string) error {
	flags := flag.NewFlagSet("server", flag.ExitOnError)
	listen := flags.String("listen", "127.0.0.1:4433", "address and port; port 0 takes a free one")
	chain := flags.String("cert", "", "certificate chain in PEM, leaf first")
	key := flags.String("key", "", "the leaf's private key in PEM")
	config := configWithGroups(flags)
	flags.Parse(arguments)

	identity, err := tls.LoadX509KeyPair(*chain, *key)
	if err != nil {
		return fmt.Errorf("--cert and --key: %w", err)
	}
	config.Certificates = []tls.Certificate{identity}
	config.NextProtos = []string{"http/1.1"}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	fmt.Printf("Listening on https://%s/\n", listener.Addr())

	routes := http.NewServeMux()
	routes.HandleFunc("GET /bytes/{count}", sendBytes)
	return http.Serve(tls.NewListener(listener, config), routes)
}

func sendBytes(response http.ResponseWriter, request *http.Request) {
	left, err := strconv.ParseUint(request.PathValue("count"), 10, 63)
	if err != nil {
		http.Error(response, "not a number of bytes", http.StatusBadRequest)
		return
	}
	response.Header().Set("Content-Type", "application/octet-stream")
	response.Header().Set("Content-Length", strconv.FormatUint(left, 10))
	for left > 0 {
		sent, err := response.Write(filler[:min(left, uint64(len(filler)))])
		if err != nil {
			return
		}
		left -= uint64(sent)
	}
}
