mod common;

use common::assert_hides;

#[test]
fn connection_strings_without_a_scheme_lose_their_passwords() {
    assert_hides(&[
        "app:«swordfish»@tcp(db:3306)/shop?parseTime=true",
        r#"sql.Open("mysql", "app:«p@ss:w/rd»@tcp(db)/shop")"#,
        "DSN=app:«swordfish»@unix(/run/mysqld.sock)/shop",
        "dsn: app:«swordfish»@/shop",
        "app:«swordfish»@(db:3306)/shop",
        "mysql://app:«swordfish»@tcp(db:3306)/shop",
        "app.env:3:DSN=app:«swordfish»@tcp6([::1])/shop",
        "jdbc:oracle:thin:ann/«swordfish»@db:1521:shop",
        "SQL> connect ann/«swordfish»@shop",
    ]);
}

#[test]
fn passwords_on_standard_input_go() {
    assert_hides(&[
        "echo «swordfish» | sudo -S ls",
        "echo «swordfish»|/usr/bin/sudo -kS ls",
        r#"echo -n "«two words»" | sudo -u root -p '' --stdin ls"#,
        r#"{"command":"echo \"«swordfish»\" | sudo -S ls"}"#,
        r"printf '%s\n' '«swordfish»' | ssh -t host 'sudo -S ls'",
        "echo «swordfish» | \\\n  sudo -S ls",
        "cd a && sudo -S ls <<<«swordfish»",
        r#"sudo -S <<< "«two words»" ls"#,
        "echo «swordfish» | docker login -u ann --password-stdin",
        "docker login -u ann --password-stdin <<< «swordfish»",
        "echo «swordfish» | gpg --batch --passphrase-fd 0 -d a.gpg",
        r#"echo -e "«swordfish\nswordfish»" | sudo passwd ann"#,
        "echo «swordfish» | su - root",
        "echo «swordfish» | kinit ann",
        "echo -n «swordfish» | sudo cryptsetup open /dev/sda2 data",
        "echo «swordfish» | gh secret set DEPLOY",
        "RUN echo root:«swordfish» | chpasswd",
    ]);
}

#[test]
fn passwords_in_clients_options_go() {
    assert_hides(&[
        "/opt/mssql-tools/bin/sqlcmd -U sa -P«swordfish» -Q 'SELECT 1'",
        "sqlcmd.exe -S db \\\n  -P \"«two words»\"",
        "bcp shop.items out items.dat -U sa -P «swordfish»",
        "mongo shop -u ann -p «swordfish»",
        "mongoexport -u ann -p=«swordfish» -c items",
        "mongosh --password «swordfish»",
        "valkey-cli --pass «swordfish» ping",
        "redis-cli AUTH «swordfish»",
        r#"test: ["CMD", "redis-cli", "-a", "«swordfish»", "ping"]"#,
        "clickhouse-client --user ann --password «swordfish» -q 'SELECT 1'",
        "clickhouse client --password=«swordfish»",
        "influx -port 8086 -username ann -password «swordfish»",
        "influx setup -u ann -p «swordfish» -o shop",
        "nodetool -p 7199 -u ann -pw «swordfish» status",
        "arangosh --server.password «swordfish»",
        "sqlplus ann/«swordfish» as sysdba",
        r#"sqlplus -L 'ann/"«p@ss»"@db'"#,
        "expdp userid=ann/«swordfish»@db directory=dumps",
        "rman target sys/«swordfish»@db",
        "etcdctl --user root:«swordfish» get a",
        "rabbitmqctl add_user ann «swordfish»",
        "htpasswd -nbB ann «swordfish» > users",
    ]);
}

#[test]
fn similar_commands_without_a_password_stay() {
    assert_hides(&[
        r#"fmt.Sprintf("%s:%s@tcp(%s)/%s", user, pw, host, db)"#,
        "app:${DB_PASSWORD}@tcp(db)/shop root@tcp(db:3306)/shop root:@/shop",
        "[username[:password]@][protocol[(address)]]/dbname",
        r#"import a from "@/lib/a"; alias:src@/lib/a"#,
        "uses: actions/checkout@v4",
        r#"echo "$PASSWORD" | sudo -S ls; printf '%s\n' "$PW" | sudo -S ls"#,
        r#"printf "$NEW\n$NEW\n" | passwd; echo "ann:$PW" | chpasswd"#,
        "echo line | sudo -u ann sort -S 1G; echo line | sudo -s",
        "echo line | sudo tee -a /etc/passwd; echo root | grep passwd",
        "cat token.txt | docker login --password-stdin",
        "sudo -u ann psql <<< 'SELECT 1'",
        "docker run --name mongo -p 27017:27017 mongo",
        "docker exec mongo mkdir -p /data/dump",
        "psql -h db -p 5432; redis-cli -p 6379 ping; influx write -p ms",
        "Pass the sqlcmd -P option, or mongosh -p --quiet",
        r#"run(["sqlcmd", "-P", secret])"#,
        "sqlplus / as sysdba @scripts/run.sql; use sqlplus and/or rman",
        "sqlplus $USER/$PASSWORD@db",
    ]);
}
