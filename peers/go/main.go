// Command peer is a TLS 1.3 client and server on Go's crypto/tls, to test Keyshare against.
//
//	peer server [--listen ADDRESS] --cert FILE --key FILE [--groups LIST]
//	peer client --ca FILE [--groups LIST] URL
package main

import (
	"fmt"
	"os"
)

func main() {
	modes := map[string]func([]string) error{"client": client, "server": server}
	if len(os.Args) < 2 || modes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: peer client|server [--help]")
		os.Exit(2)
	}
	if err := modes[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
