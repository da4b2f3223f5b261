//! Memories and prompts in languages other than English.

use serde_json::json;

use crate::meaning::world_with;
use crate::support::stored::assert_mentions;
use crate::support::{World, model};

/// Each language has a note on refunds, one on backups, a question on refunds and two on neither.
const LANGUAGES: [[&str; 5]; 4] = [
    [
        "Los reembolsos se devuelven a la tarjeta original en un plazo de diez días.",
        "La copia de seguridad se hace cada noche y se guarda durante un mes.",
        "¿Cuánto tarda en llegar un reembolso a la tarjeta del cliente?",
        "Cambia el color de la barra de navegación en la página de inicio",
        "¿Por qué se cuelga el editor al abrir un archivo de texto?",
    ],
    [
        "Возврат денег приходит на исходную карту в течение десяти дней.",
        "Резервная копия создаётся каждую ночь и хранится один месяц.",
        "Сколько ждать возврата денег на карту клиента?",
        "Поменяй цвет панели навигации на главной странице",
        "Почему редактор зависает при открытии текстового файла?",
    ],
    [
        "退款会在十天之内退回原来的银行卡。",
        "每天夜里做一次备份，保留一个月。",
        "退款多久能退回客户的银行卡？",
        "把首页导航栏的颜色换一下",
        "为什么打开文本文件时编辑器会卡住？",
    ],
    [
        "환불은 열흘 안에 원래 카드로 돌려드립니다.",
        "백업은 매일 밤 실행되며 한 달 동안 보관됩니다.",
        "환불이 고객 카드로 들어오는 데 얼마나 걸리나요?",
        "첫 화면의 내비게이션 바 색상을 바꿔 주세요",
        "텍스트 파일을 열면 왜 편집기가 멈추나요?",
    ],
];

#[test]
fn a_prompt_gets_the_note_on_its_subject_in_its_own_language_or_in_english() {
    let world = world_with(&model::folder());
    let english = world.repository("english");
    let refunds_in_english = "Refunds go back to the original card within ten days.";
    world.save_card(&english, "Refunds", refunds_in_english, json!({}));
    world.save_card(&english, "Backups", "A backup is made every night.", json!({}));
    for (place, [refunds, backups, asked, unrelated @ ..]) in LANGUAGES.into_iter().enumerate() {
        let own = world.repository(&format!("shop-{place}"));
        for note in [refunds, backups] {
            world.save_card(&own, &note.chars().take(9).collect::<String>(), note, json!({}));
        }
        world.wait_until_drained();
        for (folder, expected) in [(&own, refunds), (&english, refunds_in_english)] {
            let given = |prompt: &str| {
                let session = format!("{} {prompt}", folder.display());
                world.agent(&ctxmgr_core::ids::digest(session), folder).prompt(prompt)
            };
            assert_mentions(&given(asked), &[expected]);
            unrelated.iter().for_each(|prompt| assert_eq!(given(prompt), "", "{prompt}"));
        }
    }
}

#[test]
fn word_search_finds_other_forms_of_a_word_without_the_model() {
    let world = World::running();
    let shop = world.repository("shop");
    let notes = [
        ("Eins", "Die Rechnungen werden am Monatsende verschickt.", "Rechnung"),
        ("Dos", "Los pedidos se cancelan tras una semana.", "cancelar"),
        ("Trois", "Les journaux sont archivés dans le nuage.", "archiver"),
        ("Quattro", "Le fatture sono nella cartella condivisa.", "fattura"),
        ("Cinco", "Os pagamentos são estornados pelo banco.", "estornar"),
        ("Шесть", "Проверка платежей идёт ночью.", "платежи"),
    ];
    for (title, content, _) in notes {
        world.save_card(&shop, title, content, json!({}));
    }
    for (title, _, query) in notes {
        assert_eq!(world.titles_found(&shop, query), [title], "{query}");
    }
}

#[test]
fn a_rule_in_another_language_is_proposed() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("a", &shop);
    agent.turn("El despliegue siempre falla con un error.", "Lo miro.");
    agent.turn("Usa siempre pnpm en este repositorio.", "De acuerdo.");
    agent.turn("先修这个按钮。以后提交信息都用英文写。", "好的。");
    world.wait_until_drained();
    let waiting = world.ctxmgr(&["review", "--project", "shop"]).ok();
    assert_mentions(&waiting, &["Usa siempre pnpm", "以后提交信息都用英文写"]);
    assert!(!waiting.contains("despliegue"), "{waiting}");
}
