mod common;

use common::assert_hides;
use ctxmgr_redact::Redactor;
use serde_json::json;

const NAMES: &str = "Passwort,Datenbankpasswort,Kennwort,mot de passe,motDePasse,DB_MOT_DE_PASSE,\
    contraseña,DB_CONTRASEÑA,contraseña_bd,senha,dbSenha,SENHA_BANCO,palavra-passe,parola d'ordine,\
    wachtwoord,hasło,HASLO2,lösenord,passord,adgangskode,salasana,şifre,ŞİFRE,jelszó,heslo,пароль,\
    ПАРОЛЬ,密码,数据库密码,密碼,パスワード,비밀번호,mật khẩu,kata sandi,รหัสผ่าน,كلمة المرور,סיסמה";

#[test]
fn a_password_goes_under_each_name_in_each_form() {
    for name in NAMES.split(',') {
        assert_hides(&[
            &format!("{name}=«swordfish» run"),
            &format!("db:\n  {name}: «swordfish»\n"),
            &format!(r"db:\n{name}: «swordfish»\n"),
            &format!("so {name}：«hunter2» ok"),
            &format!("so {name}\u{a0}: «hunter2» ok"),
            &format!("{{\"{name}\": \"«swordfish»\"}}"),
            &format!("{name}: String"),
            &format!("{name}=$SECRET"),
            &format!("{name} = input()"),
        ]);
        let mut value = json!({name: "swordfish"});
        Redactor::default().json(&mut value);
        assert_eq!(value, json!({name: "[redacted]"}));
    }
}

#[test]
fn sentences_lose_only_the_password() {
    assert_hides(&[
        "Das Passwort für den Server lautet «Größe123».",
        "Das Passwort ist „«zwei Worte»“.",
        "Le mot de passe est «hunter2», merci",
        "La contraseña de la base de datos es «hunter2»",
        "A senha do banco é «hunter2»",
        "La password del database è «hunter2»",
        "Het wachtwoord is «hunter2»",
        "Hasło to «hunter2»",
        "Lösenordet är «hunter2»",
        "Veritabanı şifresi «hunter2»",
        "parola: «plum-otter-41»",
        "Пароль от базы: «Привет123», не теряй",
        "数据库密码是«hunter2»，请保存",
        "账号admin密码«hunter2»登录",
        "密码改为“«swordfish»”。",
        "password：«hunter2»。",
        "パスワードは«hunter2»です",
        "パスワードは「«swordfish»」です",
        "비밀번호는 «hunter2»입니다",
        "password = «senha1»",
        "密码：«芝麻开门123»",
    ]);
    let redacted = Redactor::default().text("Le mot de passe est « deux mots ».");
    assert_eq!(redacted, "Le mot de passe est « [redacted] ».");
}

#[test]
fn sentences_and_code_about_passwords_stay() {
    assert_hides(&[
        "Das Passwort ist abgelaufen. Passwort: mindestens 8 Zeichen",
        "Le mot de passe est incorrect",
        "La contraseña es demasiado corta",
        "resenha: excelente\nparola: ciao\nclave = valor",
        "senha = novaSenha\nself.senha = senha\nlogin(senha=senha)",
        "SENHA_MINIMA=8 passwort_datei=geheim.txt",
        "Пароль должен содержать 8 символов",
        "密码：至少8位",
        "密码是必填项，密码SHA256加密",
        r#"{"密码": "请输入密码"}"#,
        "パスワードは8文字以上です",
        "비밀번호는 8자 이상이어야 합니다",
    ]);
}
