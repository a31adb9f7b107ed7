// The table of a snapshot's groups, which can be sorted and filtered. It is one stop for the Tab
// key, and the arrow keys move within it.

/** @typedef {{ heading: string, style: string, compare: (a: Group, b: Group) => number, descending?: boolean }} GroupColumn */

/** @type {Record<string, GroupColumn>} */
const GROUP_COLUMNS = {
    site: {
        heading: "Site",
        style: "",
        compare: (a, b) =>
            groupLabel(a).name.localeCompare(groupLabel(b).name, "en", {numeric: true})
    },
    kind: {
        heading: "Kind",
        style: "kind",
        compare: (a, b) => Object.keys(KINDS).indexOf(a.kind) - Object.keys(KINDS).indexOf(b.kind)
    },
    blocks: {
        heading: "Blocks",
        style: "number",
        compare: (a, b) => a.blocks - b.blocks,
        descending: true
    },
    size:
        {heading: "Size", style: "number", compare: (a, b) => a.bytes - b.bytes, descending: true},
};

/** @param {string} word in lower case @returns {(group: Group) => boolean} */
function groupMatcher(word) {
    const isInStack = stackMatcher(snapshot.frames, word);
    return group => isInStack(group.stack) || [
        groupLabel(group).name, group.allocator, ...termsOf(group), ...rootNamesOf(group)
    ].some(text => mentions(text, word));
}

/**
 * Why a row passed the filter, where neither it nor its stack would show that.
 * @param {Group} group @param {string[]} words
 */
function matchNote(group, words) {
    const {name, place} = groupLabel(group);
    const shown =
        [name, place, ...group.folded ? [] : framesOfGroup(group).map(frameName)].join(" ");
    const unshown = words.filter(word => !mentions(shown, word));
    /** @param {string} verb @param {string[]} names */
    const tell = (verb, names) => {
        const found = names.filter(text => unshown.some(word => mentions(text, word)));
        const rest = found.length > 2 ? ` and ${formatCount(found.length - 2)} more` : "";
        return found.length ? `${verb} ${found.slice(0, 2).join(", ")}${rest}` : "";
    };
    return tell("held by", rootNamesOf(group)) || tell("includes", termsOf(group));
}

class GroupTable {
    /** @param {Chooser} choose */
    constructor(choose) {
        this.choose = choose;
        this.chosen = -1;
        this.body = html("tbody", {id: "groups"});
        this.body.onkeydown = event => this.pressKey(event);
        /** @type {FilteredList<Group>} */
        this.list = new FilteredList(this.body, {
            items: groupsBySize,
            noun: "group",
            searches: "Function, file, root or allocator",
            matcher: groupMatcher,
            rowOf: (group, _, words) => this.row(group, words),
            isExtra: group => group.kind === "root",
            changed: () => this.mark(this.chosen),
        });
        this.headings =
            Object.entries(GROUP_COLUMNS).map(([id, column]) => this.heading(id, column));
        this.sort(this.headings[3], GROUP_COLUMNS.size);
    }

    card() {
        const table = html(
            "table", {class: "list groups", "aria-label": "Groups"},
            html("thead", {}, html("tr", {}, ...this.headings)), this.body);
        return card(
            {title: "All groups", controls: [this.list.controls]}, table,
            html("p", {}, this.list.more));
    }

    /** @param {string} id @param {GroupColumn} column */
    heading(id, column) {
        const button = html("button", {id: `sort-${id}`, class: "link"}, column.heading);
        const cell = html("th", {scope: "col", class: column.style}, button);
        button.onclick = () => this.sort(cell, column);
        return cell;
    }

    /**
     * A second time turns the order round. Equals stay the largest first.
     * @param {HTMLElement} heading @param {GroupColumn} column
     */
    sort(heading, column) {
        const before = heading.getAttribute("aria-sort");
        const descending = before ? before === "ascending" : column.descending;
        this.headings.forEach(each => each.removeAttribute("aria-sort"));
        fill(heading, {"aria-sort": descending ? "descending" : "ascending"});
        this.list.listing.items =
            [...groupsBySize].sort((a, b) => (descending ? -1 : 1) * column.compare(a, b));
        this.list.refresh();
    }

    /** @param {Group} group @param {string[]} words */
    row(group, words) {
        const id = snapshot.groups.indexOf(group);
        const about = isEstimate(group) ? "≈ " : "";
        const notes = [
            groupLabel(group).place, reclaimedNote(group), suppressedNote(group),
            matchNote(group, words)
        ];
        const row = html(
            "tr", {"data-id": id},
            html(
                "td", {class: "name"}, groupButton(id), " ",
                aside(notes.filter(Boolean).join("; "))),
            html("td", {class: "kind"}, KINDS[group.kind].name),
            html("td", {class: "number blocks"}, about + formatCount(group.blocks)),
            html(
                "td", {class: "number size"}, about + formatBytes(group.bytes),
                sizeBar(group.kind, group.bytes / largestGroupBytes)));
        row.onclick = () => this.chooseRow(row);
        return row;
    }

    /** @param {Element} row */
    chooseRow(row) {
        this.choose(Number(row.getAttribute("data-id")));
        row.querySelector("button")?.focus({preventScroll: true});
        row.scrollIntoView({block: "nearest"});
    }

    /** @param {KeyboardEvent} event */
    pressKey(event) {
        const row = document.activeElement?.closest("tr");
        const next = {
            ArrowDown: row?.nextElementSibling,
            ArrowUp: row?.previousElementSibling,
            Home: this.body.firstElementChild,
            End: this.body.lastElementChild,
        }[event.key];
        if (next !== undefined)
            event.preventDefault();
        if (next)
            this.chooseRow(next);
    }

    /** @param {number} id of the chosen group */
    mark(id) {
        this.chosen = id;
        const rows = [...this.body.rows];
        const chosen = rows.find(row => row.dataset.id === String(id));
        for (const row of rows) {
            row.classList.toggle("chosen", row === chosen);
            fill(row, {"aria-current": String(row === chosen)});
            row.querySelector("button")?.setAttribute(
                "tabindex", row === (chosen ?? rows[0]) ? "0" : "-1");
        }
    }
}
