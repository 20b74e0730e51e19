// Command quic-peer is an HTTP/3 client and server on quic-go, to test Keyshare against.
//
//	quic-peer server [--listen ADDRESS] --cert FILE --key FILE [--group NAME] [--retry]
//	quic-peer client --ca FILE [--group NAME] [--padding N] URL
package main

import (
	"crypto/tls"
	"flag"
	"fmt"
	"os"
)

func main() {
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == "client":
		err = client(os.Args[2:])
	case len(os.Args) > 1 && os.Args[1] == "server":
		err = server(os.Args[2:])
	default:
		fmt.Fprintln(os.Stderr, "usage: quic-peer client|server [--help]")
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// configWithGroup adds --group to flags, and returns a TLS configuration whose group is set when
// the flags are parsed.
func configWithGroup(flags *flag.FlagSet) *tls.Config {
	config := &tls.Config{}
	flags.Func("group", "X25519MLKEM768 or X25519 alone (default Go's list)", func(name string) error {
		for _, group := range []tls.CurveID{tls.X25519MLKEM768, tls.X25519} {
			if group.String() == name {
				config.CurvePreferences = []tls.CurveID{group}
				return nil
			}
		}
		return fmt.Errorf("this peer has no group %q", name)
	})
	return config
}
