// The WAI-ARIA tabs pattern: one panel is visible, and the arrow keys move between tabs.

import { getById } from "./dom.js";

export function enableTabs(tabList) {
  const tabs = [...tabList.children];
  const selectTab = (selectedTab) => {
    for (const tab of tabs) {
      tab.ariaSelected = tab === selectedTab;
      tab.tabIndex = tab === selectedTab ? 0 : -1;
      getById(tab.getAttribute("aria-controls")).hidden = tab !== selectedTab;
    }
  };
  tabs.forEach((tab, index) => {
    const indexByKey = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 };
    tab.addEventListener("click", () => selectTab(tab));
    tab.addEventListener("keydown", (event) => {
      if (indexByKey[event.key] === undefined) return;
      event.preventDefault();
      const nextTab = tabs.at(indexByKey[event.key] % tabs.length);
      selectTab(nextTab);
      nextTab.focus();
    });
  });
  selectTab(tabs[0]);
}
