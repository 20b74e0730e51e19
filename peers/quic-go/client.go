package main

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/quic-go/quic-go/http3"
)

// client fetches one URL, and prints the group, status and body_bytes fields in the format of
// `keyshare get --json`. The field "server" holds the server's /connection.json, which describes
// the same connection.
func client(arguments []string) error {
	flags := flag.NewFlagSet("client", flag.ExitOnError)
	ca := flags.String("ca", "", "the CA certificates to trust, in PEM")
	padding := flags.Uint("padding", 0, "the length of a header to add to the request")
	config := configWithGroup(flags)
	flags.Parse(arguments)
	if flags.NArg() != 1 {
		return errors.New("give one URL, after the options")
	}
	roots, err := os.ReadFile(*ca)
	if err != nil {
		return fmt.Errorf("--ca: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(roots) {
		return fmt.Errorf("%s holds no certificate", *ca)
	}

	transport := &http3.Transport{TLSClientConfig: config}
	defer transport.Close()
	agent := http.Client{Transport: transport, Timeout: time.Minute}
	request, err := http.NewRequest(http.MethodGet, flags.Arg(0), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Padding", strings.Repeat("a", int(*padding)))
	response, err := agent.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	received, err := io.Copy(io.Discard, response.Body)
	if err != nil {
		return err
	}

	description, err := agent.Get("https://" + request.URL.Host + "/connection.json")
	if err != nil {
		return err
	}
	defer description.Body.Close()
	var serversView any
	if err := json.NewDecoder(description.Body).Decode(&serversView); err != nil {
		return fmt.Errorf("/connection.json: %w", err)
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{
		"group":      response.TLS.CurveID.String(),
		"status":     response.StatusCode,
		"body_bytes": received,
		"server":     serversView,
	})
}
