//! A sheet as terminal text, CSV, Markdown and LaTeX. In each, users' text stays text.

use super::sheet::{Cell, Column, Number, Sheet, transposed};
use crate::base::table::table;
use crate::base::table::{csv_text, csv_writer};
use onlearn_core::text::printable;

impl Sheet {
    pub fn to_text(&self) -> String {
        let titles: Vec<&str> = self.columns.iter().map(|column| column.title.as_str()).collect();
        let table = table(&titles, self.rows(terminal_cells));
        let notes: String = self.notes_with("*").map(|note| format!("{}\n", printable(&note))).collect();
        format!("{}\n\n{table}\n{notes}", printable(&self.caption)).trim_end().to_owned() + "\n"
    }

    /// Every digit is kept. A deviation, and a mark, get a column of their own.
    pub fn to_csv(&self) -> String {
        let mut writer = csv_writer(b',', Vec::new());
        for row in transposed(self.columns.iter().flat_map(csv_columns)) {
            writer.write_record(row).expect("the rows have one length, and go to memory");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("the rows go to memory")).into_owned()
    }

    pub fn to_markdown(&self) -> String {
        let cell = |content: Cell| match content {
            Cell::Text(text) => markdown_text(&text),
            Cell::Absent => String::new(),
            Cell::Number { exact, value, std } => {
                let value = if exact.is_marked { format!("**{value}**") } else { value };
                value + &std.map_or(String::new(), |std| format!(" ± {std}"))
            }
        };
        let rule = |column: &Column| if column.is_numeric() { "---:" } else { "---" }.to_owned();
        let head = |column: &Column| [markdown_text(&column.title), rule(column)];
        let rows = self.rows(|column| head(column).into_iter().chain(column.cells.iter().cloned().map(cell)).collect());
        let table: String = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
        let notes: String = self.notes_with("Bold:").map(|note| format!("\n{}\n", markdown_text(&note))).collect();
        // The leading word keeps a name from starting a list or a block of code.
        format!("Table: {}\n\n{table}{notes}", markdown_text(&self.caption))
    }

    /// A `table` environment that needs the `booktabs` and `graphicx` packages.
    pub fn to_latex(&self) -> String {
        let cell = |content: Cell| match content {
            Cell::Text(text) => latex_text(&text),
            Cell::Absent => "--".to_owned(),
            Cell::Number { exact, value, std } => {
                let value = if exact.is_marked {
                    format!("\\mathbf{{{}}}", latex_number(&value))
                } else {
                    latex_number(&value)
                };
                format!("${value}{}$", std.map_or(String::new(), |std| format!(" \\pm {}", latex_number(&std))))
            }
        };
        let line = |cells: Vec<String>| format!("    {} \\\\\n", cells.join(" & "));
        let head = line(self.columns.iter().map(|column| latex_text(&column.title)).collect());
        let body: String = self
            .rows(|column| column.aligned("\\phantom{0}").into_iter().map(cell).collect())
            .into_iter()
            .map(line)
            .collect();
        let alignment: String = self.columns.iter().map(|column| if column.is_numeric() { 'r' } else { 'l' }).collect();
        let sentences: Vec<String> = [self.caption.clone()].into_iter().chain(self.notes_with("Bold:")).collect();
        format!(
            "% Needs \\usepackage{{booktabs,graphicx}}.\n\\begin{{table}}\n  \\centering\\small\n  \\caption{{{}}}\n  \
             \\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n  \
             \\begin{{tabular}}{{{alignment}}}\n    \\toprule\n{head}    \\midrule\n{body}    \\bottomrule\n  \
             \\end{{tabular}}}}\n\\end{{table}}\n",
            latex_text(&sentences.join(" "))
        )
    }
}

fn terminal_cells(column: &Column) -> Vec<String> {
    let cells = column.aligned(" ");
    let no_mark = if cells.iter().any(|content| matches!(content, Cell::Number { exact, .. } if exact.is_marked)) {
        "  "
    } else {
        ""
    };
    let cell = |content: Cell| match content {
        Cell::Text(text) => text,
        Cell::Absent => "-".to_owned(),
        Cell::Number { exact, value, std } => {
            value + &std.map_or(String::new(), |std| format!(" ± {std}")) + if exact.is_marked { " *" } else { no_mark }
        }
    };
    cells.into_iter().map(cell).collect()
}

/// Each with its header first.
fn csv_columns(column: &Column) -> Vec<Vec<String>> {
    let part = |suffix: &str, field: fn(&Number) -> Option<String>| {
        let cells = column.cells.iter().map(|cell| match cell {
            Cell::Text(text) => csv_text(text),
            Cell::Absent => String::new(),
            Cell::Number { exact, .. } => field(exact).unwrap_or_default(),
        });
        [csv_text(&format!("{}{suffix}", column.key))].into_iter().chain(cells).collect()
    };
    let any = |holds: fn(&Number) -> bool| {
        column.cells.iter().any(|cell| matches!(cell, Cell::Number { exact, .. } if holds(exact)))
    };
    let parts = [
        Some(part("", |number| Some(format!("{:?}", number.value)))),
        any(|number| number.std.is_some()).then(|| part("_std", |number| Some(format!("{:?}", number.std?)))),
        any(|number| number.is_marked).then(|| part("_tied_with_best", |number| Some(number.is_marked.to_string()))),
    ];
    parts.into_iter().flatten().collect()
}

fn markdown_text(text: &str) -> String {
    let escaped = |c: char| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => format!("\\{c}"),
        _ => c.to_string(),
    };
    printable(text).chars().map(escaped).collect()
}

fn latex_text(text: &str) -> String {
    let escaped = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        // After `\\`, these would be read as its options.
        '[' | ']' | '*' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        '±' => "$\\pm$".to_owned(),
        _ => c.to_string(),
    };
    // Two hyphens would become a dash.
    printable(text).chars().map(escaped).collect::<String>().replace("--", "-{}-")
}

fn latex_number(number: &str) -> String {
    match number.split_once('e') {
        Some((mantissa, exponent)) => format!("{mantissa} \\times 10^{{{exponent}}}"),
        None => number.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sheet::Precision;

    fn sheet() -> Sheet {
        let number = |value, std, is_marked| Some(Number { value, std: Some(std), is_marked });
        let errors = vec![number(0.25, 0.0125, true), number(4.5e9, 2e7, false), None];
        let columns = vec![
            Column::text("name", ["a_b;=", "=1,\"2\"", "<i>|\n"]),
            Column::numbers("mse", "loss", errors, 1.0, Precision::Digits(3)),
        ];
        Sheet { caption: "50% ± 1.".into(), columns, mark_meaning: Some("best.".into()), notes: Vec::new() }
    }

    #[test]
    fn csv_keeps_every_digit_and_starts_no_formula() {
        let expected = "name,mse,mse_std,mse_tied_with_best\n\"a_b;=\",0.25,0.0125,true\n\
                        \"'=1,\"\"2\"\"\",4500000000.0,20000000.0,false\n<i>|\\n,,,\n";
        assert_eq!(sheet().to_csv(), expected);
    }

    #[test]
    fn markdown_cells_cannot_end_early_or_hold_tags() {
        let markdown = sheet().to_markdown();
        assert!(markdown.contains("| --- | ---: |\n| a\\_b;= | **0.250** ± 0.013 |\n"), "{markdown}");
        assert!(markdown.ends_with("| &lt;i&gt;\\|\\\\n |  |\n\nBold: best.\n"), "{markdown}");
    }

    #[test]
    fn latex_escapes_text_and_spells_out_exponents() {
        let latex = sheet().to_latex();
        for part in [
            "\\caption{50\\% $\\pm$ 1. Bold: best.}",
            "a\\_b;= & $\\mathbf{0.250} \\pm 0.013$ \\\\\n",
            "$4.500 \\times 10^{9} \\pm 2.0 \\times 10^{7}$",
            "\\textless{}i\\textgreater{}\\textbar{}\\textbackslash{}n & -- \\\\\n",
        ] {
            assert!(latex.contains(part), "{part} is not in {latex}");
        }
    }
}
