module keyshare/peer

go 1.26
