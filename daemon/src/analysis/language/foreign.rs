//! Finds rules and objections in languages other than English, by the plainest cues alone.

use super::vocabulary::Words;

/// These say "from now on" or "stop doing", wherever they stand.
const HENCEFORTH: &str = "a partir de ahora, de ahora en adelante, dejemos de, a partir de agora, \
    daqui em diante, d'ora in poi, désormais, dorénavant, à partir de maintenant, ab jetzt, \
    ab sofort, künftig, in zukunft, hör auf, voortaan, vanaf nu, od teraz, odteď, впредь, отныне, \
    перестань, 앞으로는, 앞으로, 이제부터";
/// These say "always" or "never". They give an order only near the start of a sentence, where no
/// subject has come before them.
const ABSOLUTES: &str = "siempre, nunca, jamás, sempre, mai, toujours, jamais, immer, niemals, nie, \
    altijd, nooit, alltid, aldrig, vždy, nikdy";
/// In these languages a subject needs no article, so the word must come first.
const OPENING_ABSOLUTES: &str =
    "всегда, никогда, завжди, ніколи, zawsze, nigdy, دائما, 항상, 절대, 절대로";
const LEAD_INS: &str = "por favor, bitte, wir, nous, on, ne, no, non, não, пожалуйста, мы";
/// With one of these, "always" and "never" describe something.
const DESCRIPTIONS: &str = "he, has, hemos, había, ho, hai, abbiamo, tinha, vi, j'ai, ich, yo, eu, se, \
    si, es, è, é, est, ist, is, está, раньше";
/// The same in languages without spaces, where they open a clause.
const OPENING_UNSPACED: &str =
    "以后 今后 从现在 始终 一律 永远不要 绝不 不要再 每次都要 必ず 今後 これからは 絶対に";
/// A sentence with one of these reports a fault, or says "still".
const TROUBLES: &str = "error, falla, fallan, erro, falha, errore, fallisce, erreur, échoue, plante, \
    toujours pas, fehler, fehl, immer noch, noch immer, noch nie, fout, błąd, chyba, ошибка, ошибку, \
    ошибкой, падает";
const TROUBLES_UNSPACED: &str = "报错 失败 崩溃 エラー 失敗 오류 실패";
const OBJECTIONS: &str = "nein, falsch, stattdessen, non, plutôt, não, mejor, nee, nej, нет, неверно, \
    ні, لا, 아니, 아니요, 아니야";
const OBJECTIONS_UNSPACED: &str = "不对 不行 不， 不要 不是 いや いいえ 違う 違います";

/// Returns whether a sentence says what is to hold for good.
pub fn states_rule(sentence: &str) -> bool {
    let words = Words::of(sentence);
    let has = |spaced, unspaced: &str| {
        words.has(spaced) || unspaced.split(' ').any(|cue| sentence.contains(cue))
    };
    let rest = words.without_leading(LEAD_INS);
    let start = Words::of(&rest.iter().take(2).collect::<Vec<_>>().join(" "));
    let is_order = (start.has(ABSOLUTES) || rest.starts_with(OPENING_ABSOLUTES))
        && !Words::of(&rest.iter().take(3).collect::<Vec<_>>().join(" ")).has(DESCRIPTIONS);
    let opens_clause =
        |cue| sentence.split(['，', '、']).any(|it| it.trim_start_matches('请').starts_with(cue));
    !sentence.contains(['?', '？', '؟'])
        && (is_order || words.has(HENCEFORTH) || OPENING_UNSPACED.split(' ').any(opens_clause))
        && !has(TROUBLES, TROUBLES_UNSPACED)
}

/// Returns whether a prompt opens by contradicting the agent.
pub fn objects(prompt: &str) -> bool {
    // The comma sets "non" apart from "non-empty".
    let opening = prompt.split([',', '.', '!', ':']).next().unwrap_or_default();
    let opening = Words::of(opening);
    (opening.iter().count() == 1 && opening.has(OBJECTIONS))
        || OBJECTIONS_UNSPACED.split(' ').any(|cue| prompt.starts_with(cue))
}

#[test]
fn rules_and_objections_are_told_from_reports_and_questions() {
    for (sentence, is_rule) in [
        ("Usa siempre pnpm en este repositorio", true),
        ("Ab jetzt bitte keine Klassen mehr", true),
        ("Никогда не правь миграции вручную", true),
        ("以后提交信息都用英文写", true),
        ("앞으로는 테스트를 먼저 작성해 주세요", true),
        ("El despliegue siempre falla", false),
        ("La app siempre se cuelga al iniciar.", false),
        ("Тесты всегда падают на CI.", false),
        ("Nunca he usado Docker, explícamelo.", false),
        ("部署以后页面很慢", false),
        ("Der Test ist immer noch rot", false),
        ("Faut-il toujours relancer le serveur ?", false),
    ] {
        assert_eq!(states_rule(sentence), is_rule, "{sentence}");
    }
    assert!(
        objects("Nein, nimm ganze Cent") && objects("不对，用整数") && !objects("non-empty lists")
    );
}
