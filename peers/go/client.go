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
	"time"
)

// client fetches one URL, and prints the group, status and body_bytes fields in the format of
// `keyshare get --json`.
func client(arguments []string) error {
	flags := flag.NewFlagSet("client", flag.ExitOnError)
	ca := flags.String("ca", "", "the CA certificates to trust, in PEM")
	config := configWithGroups(flags)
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

	agent := http.Client{Transport: &http.Transport{TLSClientConfig: config}, Timeout: time.Minute}
	response, err := agent.Get(flags.Arg(0))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.TLS == nil {
		return errors.New("the URL is not https")
	}
	received, err := io.Copy(io.Discard, response.Body)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{
		"group":      groupNames[response.TLS.CurveID],
		"status":     response.StatusCode,
		"body_bytes": received,
	})
}
