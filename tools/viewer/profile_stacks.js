// A profile's stacks, as a flame graph and as a list.

/** The heaviest so many sites of each figure are named together, so that they are told apart. */
const SITES_NAMED_TOGETHER = 200;

/** @param {ProfileSite[]} sites @param {string} key */
function heaviestFirst(sites, key) {
    return sites.filter(site => site.of[key]).sort((one, other) => other.of[key] - one.of[key]);
}

/** @returns {(site: ProfileSite) => SiteLabel} */
function siteLabeller() {
    const leaders = [...new Set(Object.keys(FIGURES).flatMap(
        key => heaviestFirst(profileSites, key).slice(0, SITES_NAMED_TOGETHER)))];
    const labels = labelSites(profile.frames, leaders.map(site => site.stack));
    return site => labels[leaders.indexOf(site)] ??
        labelSites(site.stack.map(place => profile.frames[place]), [[...site.stack.keys()]])[0];
}

/** @type {Map<string, FlameName>} */
const flameNames = new Map();

/** @param {FlameName} name @param {string} module */
function sharedFlameName(name, module) {
    const key = JSON.stringify([name.text, name.detail, module]);
    return flameNames.get(key) ?? (flameNames.set(key, name), name);
}

/** The calls in one function make one box. */
const namesOfFrames = profile.frames.map(frame => {
    const origin = roleOf(frame) === "standard" ? "standard" :
        /\.so(\.[\d.]+)?$/.test(frame.module)   ? "library" :
                                                  "program";
    const detail = frame.function && baseName(frame.module);
    return sharedFlameName({text: frameName(frame), detail, origin}, frame.module);
});

const namesOfAllocators = new Map([...new Set(profileSites.map(site => site.allocator))].map(
    name =>
        [name, sharedFlameName({text: name || "(no stack)", detail: "", origin: "standard"}, "")]));

/** @param {ProfileSite} site @param {number} depth */
function nameFromOutside({stack, allocator}, depth) {
    return depth === stack.length ? namesOfAllocators.get(allocator) :
                                    namesOfFrames[stack[stack.length - 1 - depth]];
}

/** @param {ProfileSite} site @param {number} depth */
function nameFromInside({stack}, depth) {
    return stack.length || depth ? namesOfFrames[stack[depth]] : namesOfAllocators.get("");
}

/** The flame graph, and the list of the sites that it is zoomed in on. */
class StackExplorer {
    constructor() {
        this.labelOf = siteLabeller();
        /** @type {FlameGraph<ProfileSite>} */
        this.flame = new FlameGraph(() => this.followZoom());
        this.figure = html(
            "select", {id: "figure", "aria-label": "Figure"},
            ...Object.entries(FIGURES).map(([value, {name}]) => html("option", {value}, name)));
        this.figure.value = isOfRun      ? profile.by :
            profile.by === "allocations" ? "live_blocks" :
                                           "live_bytes";
        this.direction = html(
            "select", {id: "direction", "aria-label": "Direction"},
            html("option", {value: "outside"}, "Callers first"),
            html("option", {value: "inside"}, "Allocating functions first"));
        this.field = html("input", {
            id: "search",
            type: "search",
            placeholder: "Search functions",
            "aria-label": "Search the flame graph"
        });
        this.found = html("span", {id: "found", class: "note", role: "status"});
        this.zoomOut = html("button", {id: "zoom-out"}, "Zoom out");
        this.scope = html("p", {id: "scope", class: "note"});
        /** @type {FilteredList<ProfileSite>} */
        this.list = new FilteredList(html("div", {id: "sites"}), {
            items: profileSites,
            noun: "site",
            searches: "Function, file or allocator",
            matcher: word => {
                const isInStack = stackMatcher(profile.frames, word);
                return site => isInStack(site.stack) || mentions(site.allocator, word);
            },
            rowOf: (site, place) => this.rowOf(site, place),
        });
        this.list.chooser.hidden = isOfRun;
        this.figure.onchange = this.direction.onchange = () => this.show();
        this.field.oninput = () => this.search();
        this.zoomOut.onclick = () => this.flame.zoom(this.flame.root);
    }

    cards() {
        const legend =
            Object
                .entries({
                    program: "the program",
                    library: "its libraries",
                    standard: "standard libraries",
                    found: "found"
                })
                .map(([style, words]) => html("span", {}, html("i", {class: style}), words));
        const note = "Each box is a function, as wide as its share. Choose one to zoom in.";
        return [
            card(
                {title: "Flame graph", note, wide: true},
                html(
                    "div", {class: "controls flame-controls"}, this.figure, this.direction,
                    this.zoomOut, this.field, this.found),
                this.flame.readout, this.flame.frame,
                html("div", {class: "legend flame-legend"}, ...legend)),
            card(
                {title: "Allocation sites", controls: [this.list.controls], wide: true}, this.scope,
                this.list.box, html("p", {}, this.list.more)),
        ];
    }

    show() {
        const key = this.figure.value;
        this.flame.show({
            items: heaviestFirst(profileSites, key),
            weightOf: site => site.of[key],
            nameAt: this.direction.value === "inside" ? nameFromInside : nameFromOutside,
            format: weight => formatFigure(key, weight),
        });
    }

    followZoom() {
        const {focus, root} = this.flame;
        fill(this.zoomOut, {"aria-disabled": String(focus === root)});
        this.scope.textContent = `Sorted by “${FIGURES[this.figure.value].name}”${
            focus === root ? "" : `, within the box of ${focus.name.text}`}.`;
        this.list.listing.items = focus.items;
        this.list.refresh();
        this.search();
    }

    /** A stack counts once however often it matches, and whether or not its boxes are drawn. */
    search() {
        const word = this.field.value.trim().toLowerCase();
        const names = new Set([...flameNames.values()].filter(
            ({text, detail}) => word && (mentions(text, word) || mentions(detail, word))));
        const isFound = (/** @type {FlameName | undefined} */ name) => !!name && names.has(name);
        const inFrames = namesOfFrames.map(isFound);
        const {focus} = this.flame;
        const sites = (word ? focus.items : [])
                          .filter(
                              site => site.stack.some(place => inFrames[place]) ||
                                  isFound(namesOfAllocators.get(site.allocator)));
        this.flame.highlight(isFound);
        this.found.textContent = !word ? "" :
            sites.length ? this.flame.describe(this.flame.boxOf(focus.name, sites, null)) :
                           "No match";
    }

    /** @param {ProfileSite} site @param {number} place in the list */
    rowOf(site, place) {
        const key = this.figure.value;
        const label = this.labelOf(site);
        const share = site.of[key] / profileTotals[key];
        const about = profile.sample_bytes && site.stack.length ? "about " : "";
        const figures = Object.entries(FIGURES)
                            .filter(([other]) => site.of[other])
                            .flatMap(
                                ([other, {name}]) =>
                                    [html("dt", {}, name),
                                     html("dd", {}, about + formatFigureExactly(other, site.of))]);
        if (site.allocator)
            figures.push(html("dt", {}, "From"), html("dd", {}, site.allocator));
        const leak = LEAK_KINDS.includes(site.kind) ? `${KINDS[site.kind].name}, ` : "";
        return html(
            "details", {class: "site profiled", ...place ? {} : {open: ""}},
            html(
                "summary", {},
                html(
                    "span", {class: "name"}, html("code", {}, label.name), " ",
                    html("span", {class: "alarm"}, leak), aside(label.place)),
                " ", html("span", {class: "count note"}, formatPercent(share)), " ",
                html("b", {class: "size"}, formatFigure(key, site.of[key])), sizeBar("", share)),
            html("dl", {}, ...figures),
            stackList(site.stack.map(frame => profile.frames[frame]), label.frame));
    }
}
