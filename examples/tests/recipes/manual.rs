use std::{fs, path::Path};

fn unindented(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_start).collect()
}

#[test]
fn each_rust_block_of_the_recipes_is_a_piece_of_an_example() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("../docs/recipes.md")).unwrap();
    let files = fs::read_dir(root.join("src")).unwrap();
    let sources = Vec::from_iter(files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()));
    let fenced = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let blocks = Vec::from_iter(fenced.filter(|(language, _)| !["sh", "toml"].contains(language)));
    assert!(!blocks.is_empty());
    for (_, block) in blocks {
        let lines = unindented(block);
        let has_it = |source: &String| unindented(source).windows(lines.len()).any(|piece| piece == lines);
        assert!(sources.iter().any(has_it), "no file of examples/src has this:\n{block}");
    }
}
