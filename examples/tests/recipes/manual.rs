use std::{fs, path::Path};

fn unindented(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_start).collect()
}

/// Each Rust block of the page must be a piece of a file in the folder.
fn assert_quotes(page: &str, folder: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let page = fs::read_to_string(root.join(page)).unwrap();
    let files = fs::read_dir(root.join(folder)).unwrap();
    let sources = Vec::from_iter(files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()));
    let fenced = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let blocks = Vec::from_iter(fenced.filter(|(language, _)| !["sh", "toml"].contains(language)));
    assert!(!blocks.is_empty());
    for (_, block) in blocks {
        let lines = unindented(block);
        let has_it = |source: &String| unindented(source).windows(lines.len()).any(|piece| piece == lines);
        assert!(sources.iter().any(has_it), "no file of {folder} has this:\n{block}");
    }
}

#[test]
fn the_recipes_quote_the_examples() {
    assert_quotes("docs/recipes.md", "examples/src");
}

#[test]
fn the_page_on_testing_quotes_the_template() {
    assert_quotes("docs/testing.md", "sdk/cli/template/tests");
}
