use super::*;

/// Parses a list, and returns its endpoints' names separated by spaces. An invalid line appears as
/// `!` followed by the line number.
fn names(text: &str) -> String {
    let lines = List::parse(text, Transport::Tls).unwrap().lines.into_iter();
    let name = |line: Line| {
        line.service.map_or_else(|_| format!("!{}", line.number), |service| service.name())
    };
    Vec::from_iter(lines.map(name)).join(" ")
}

#[test]
fn list_is_the_same_however_it_is_kept() {
    for text in [
        "a.test\nb.test:8443\nsmtp://c.test",
        "# Ours, \"all\n\n  A.test  # web; front, \"x\r\nhttps://b.test:8443/x#y\rsmtp://c.test\n",
        "Hosts\na.test\nb.test:8443\nsmtp://c.test\n",
        "Our servers, 30.12.2026\n\na.test\nb.test:8443\nsmtp://c.test\n",
        "sep=;\nInventory;;\n;;\nOwner;Port;Host name\nx@y.test;;a.test\n\"b; #2\nc\";8443.0;b.test\n;25;smtp://c.test\n",
        "Name,IP address,FQDN,Protocol,Port\nw,192.0.2.1,a.test,TCP,443\nx,192.0.2.2,b.test,HTTPS,8443\ny,,c.test,smtp,\n",
        "Rechner\tPort\na.test\t443\nb.test\t8443\nsmtp://c.test\t\n",
        "\"# all, of them\";\na.test;;web, old\nb.test;8443;\nmail;smtp://c.test;25\n",
        "host:port\n\"a.test\"\n\"b.test:8443\"\nsmtp://me:pw@c.test\n",
        "Runbook URL,Host,Owner,TCP-Port\nhttps://wiki.test,a.test,,\n# mail, \"too\n,b.test,Team #2,8443 # new\n,smtp://c.test\n",
        "Public host;PortNumber\na.test\n#d.test;443\nb.test;8443\nsmtp://c.test\n",
    ] {
        assert_eq!(names(text), "a.test b.test:8443 smtp://c.test:25", "{text}");
    }
}

#[test]
fn short_host_is_not_taken_for_a_title() {
    assert_eq!(names("db1\nweb-server\nlocalhost\nhost\n"), "db1 web-server localhost host");
    assert_eq!(names("mail-server\na.test"), "mail-server a.test");
    assert_eq!(names("db1;5432\nserver;443\n"), "db1:5432 server");
    assert_eq!(names("db1\nserver\nweb\n"), "db1 server web");
    assert_eq!(names("db1,Mail server\na.test,Shop"), "db1 a.test");
    assert_eq!(names("db1,Server\na.test,Shop"), "db1 a.test");
    assert_eq!(names("Host,Owner,Runbook URL\ndb1,john.doe,https://wiki.test"), "db1");
}

#[test]
fn unclear_line_stays_in_the_list_as_a_fault() {
    for line in [
        "a.test b.test",
        "a.test;b.test",
        "db1;john.doe",
        "http://a.test",
        "postgres://me:12;34@a.test",
        "a.test:1;2",
        "7",
        "b.test;99999",
        "a.test;https;8443",
        "a.test;443;8443",
        "a.test;\"\nb.test;\"",
    ] {
        assert_eq!(names(&format!("c.test\n{line}")), "c.test !2", "{line}");
    }
    assert_eq!(names("host,port\n,443\na.test,\"443, 8443\""), "!2 !3");
    assert_eq!(names("ticket,host\n#12,a.test\n13,b.test"), "!2 b.test");
    assert_eq!(
        names("url,owner\npostgres://me:42,x@a.test,ops\nhttps://b.test:8,x@a.test"),
        "!2 b.test:8"
    );
}

#[test]
fn unclear_file_is_refused() {
    for (text, cause) in [
        ("# none\nhost\n", "no endpoint"),
        ("a.test\nb.test,\"x\nc.test", "line 2"),
        ("PK\0", "not a text file"),
        ("Old host,New host\na.test,b.test", "more than one title"),
        ("Host,Front port,Back port\na.test,1,2", "names a port"),
    ] {
        assert!(
            List::parse(text, Transport::Tls).err().unwrap().to_string().contains(cause),
            "{text}"
        );
    }
}
