//! Lists command-line options whose argument is a secret only for certain programs.

use super::Rule;
use super::contexts::{always, context};
use crate::value;

/// One shell word, quoted or not, as the secret.
macro_rules! then_argument {
    ($($before:literal),+) => {
        concat!($($before,)+ r#"(?:\\?"([^"\\]+)|'([^']+)|([^\s"'`\\;|-][^\s"'`\\;|]*))"#)
    };
}

/// The argument of a program's option, in a command line or a quoted list of words. `$gap` parts
/// the two in a command line. Programs share a rule only if they share the option, or else a search
/// that fails for one would be repeated after each match for another.
macro_rules! option {
    ($programs:literal, $option:literal, $gap:literal) => {
        concat!(
            r"\b(?:",
            $programs,
            r#")(?:\.exe)?(?:["']?[ \t]|["'],)(?:[^|;&]*?[\s"'])??(?:"#,
            $option,
            r#")(?:["'], *["']([^"'-][^"']*)|"#,
            then_argument!($gap),
            ")",
        )
    };
}

/// `docker run --name mysql -p3306:3306` publishes a port.
fn is_not_a_port(word: &str) -> bool {
    word.rsplit_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_err())
}

/// The option may end a string, be described in a sentence or belong to a command inside another.
fn is_password(word: &str) -> bool {
    is_not_a_port(word)
        && !word.starts_with([' ', ',', ')', ']', '<', '>'])
        && !value::is_path(word)
        && !value::describes_option(word.trim_end_matches([',', '.']))
}

/// The rules for those secrets.
pub const RULES: &[Rule] = &[
    context(
        &["curl ", "etcdctl "],
        r#"(?s)\s(?:-[a-zA-Z]*[uU] ?|--user[ =]|--proxy-user[ =])(?:\\?"[^\s:"]*:([^"\\]+)|'[^\s:']*:([^']+)|[^\s:"']*:([^\s"'`\\/][^\s"'`\\]*))"#,
        always,
        "curl -s -u deploy:«swordfish» https://example.com",
    ),
    context(
        &["mysql", "mariadb"],
        then_argument!(r"\b(?:mysql|mariadb)[a-z-]*(?:\.exe)? (?:[^|;&]*? )??-p"),
        is_not_a_port,
        "mysql -u root -p«swordfish» shop",
    )
    .needing("-p"),
    context(
        &["sshpass ", " login "],
        then_argument!(r"\b(?:sshpass|(?:docker|podman|az|oc|registry) login) (?:[^|;&]*? )??-p ?"),
        always,
        "docker login -u deploy -p «swordfish» example.com",
    )
    .needing("-p"),
    context(
        &["mongo", "cqlsh", "mycli", "obclient"],
        option!(
            "mongo(?:sh|dump|restore|import|export|stat|top|files)?|cqlsh|mycli|obclient",
            "-p",
            "(?:=| *)"
        ),
        is_password,
        "cqlsh db -u ann -p «swordfish» -k shop",
    )
    .needing("-p"),
    context(
        &["cypher-shell", "influx", "beeline", "hdbsql", "surreal", "nebula-console", "isql-fb"],
        option!(
            "cypher-shell|influx|beeline|hdbsql|surreal|nebula-console|isql-fb",
            "-p|--?pass",
            "(?:=| +)"
        ),
        // `influx write -p` takes a precision.
        |word| is_password(word) && !["s", "ms", "us", "ns"].contains(&word),
        "cypher-shell -u neo4j -p «swordfish» -d shop",
    )
    .needing("-p"),
    context(
        &["couchbase-cli", "cbq", "cbimport", "cbexport", "cbbackupmgr", "rabbitmqadmin"],
        option!("couchbase-cli|cb(?:q|import|export|backupmgr)|rabbitmqadmin", "-p", "(?:=| +)"),
        is_password,
        "cbq -u ann -p «swordfish» -q",
    )
    .needing("-p"),
    context(
        &["nodetool"],
        option!("nodetool", "-pw", " +"),
        is_password,
        "nodetool -pw «swordfish» status",
    )
    .needing("-pw"),
    context(
        &["influx"],
        option!("influx", "-t", "(?:=| +)"),
        is_password,
        "influx query -t «swordfish» -o shop",
    )
    .needing("-t"),
    context(
        &["sqlcmd", "osql", "isql", "tsql", "bcp", "sqsh", "mssql-cli"],
        option!("sqlcmd|[oit]sql|(?:free)?bcp|sqsh|mssql-cli", "-P", " *"),
        is_password,
        "sqlcmd -S db -U sa -P '«Sw0rd!fish»' -C",
    )
    .needing("-P"),
    context(
        &["mosquitto_", "ipmitool", "zip "],
        option!("mosquitto_(?:pub|sub|rr)|ipmitool|(?:un)?zip", "-P", " +"),
        is_password,
        "unzip -P «swordfish» a.zip",
    )
    .needing("-P"),
    context(
        &["redis-", "valkey-", "keydb-"],
        option!(
            "(?:redis|valkey|keydb)-(?:cli|benchmark)",
            "-a|--pass|(?i:auth(?: default)?)",
            " +"
        ),
        is_password,
        "redis-cli -h cache -a «swordfish» ping",
    ),
    context(
        &["vsql", "ldap"],
        option!("vsql|ldap(?:search|add|modify|delete|passwd|whoami)", "-w", " *"),
        is_password,
        "ldapsearch -x -D cn=admin -w «swordfish» uid=ann",
    )
    .needing("-w"),
    context(
        &["sqlplus", "sqlldr", "sqlcl", "expdp", "impdp", "rman ", "dgmgrl"],
        concat!(
            r"\b(?:sqlplus|sqlldr|sqlcl|expdp|impdp|rman|dgmgrl)(?:64|\.exe)?(?: +-\w+(?: \d)?| +target)* +",
            r#"(?i:userid=)?\\?["']?[\w$#{}]+/(?:\\?"([^"\\]+)|([^\s"'`\\;|@]+))"#
        ),
        // The match is "and/or".
        |word| word != "or",
        "sqlplus -S ann/«swordfish»@db:1521/shop",
    ),
    context(
        &["connect to "],
        then_argument!(r"(?i:\bconnect to \w+ user \w+ using) +"),
        is_password,
        "db2 connect to shop user ann using «swordfish»",
    ),
    context(
        &["smbclient ", "rpcclient "],
        r#"client (?:[^|;&]*? )??(?:-U *|--user[ =])["']?[^\s%"']+%([^\s"'`\\;|]+)"#,
        always,
        "smbclient //files/share -U ann%«swordfish» -c ls",
    ),
    context(
        &["rabbitmqctl ", "htpasswd "],
        then_argument!(
            r"(?:rabbitmqctl (?:add_user|change_password|authenticate_user)",
            r"|htpasswd +-(?:[a-zA-Z]*n[a-zA-Z]*b|[a-zA-Z]*b[a-zA-Z]*n)[a-zA-Z]*(?: +-[a-zA-Z])*",
            r"|htpasswd(?: +-[a-zA-Z])* +-[a-zA-Z]*b[a-zA-Z]*(?: +-[a-zA-Z])* +[^\s-]\S*) +[\w$.@-]+ +"
        ),
        is_password,
        "htpasswd -bc users ann «swordfish» && ls",
    ),
    context(
        &["config set ", "configure set "],
        then_argument!(
            r"config(?:ure)? set (?:--?[a-z]+ )*[^\s=]*(?i:token|password|secret|secret_access_key|api[_.-]?key|_auth) +"
        ),
        always,
        "aws configure set aws_secret_access_key «swordfish» --profile ci",
    ),
    context(
        &["secret set ", "secrets set "],
        then_argument!(r"secrets? set (?:[^|;&]*? )??(?:--body|-b|--value)[ =]"),
        always,
        "gh secret set DEPLOY --body «swordfish» --repo shop",
    ),
    context(
        &[" pass:"],
        then_argument!(r"-pass(?:in|out|word)? pass:"),
        always,
        "openssl rsa -passin pass:«swordfish» -in key.pem",
    ),
];
